import uuid

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.support.database_url import create_database_engine

SERVERS = ["TEST_POSTGRES_URL", "TEST_PGBOUNCER_URL", "TEST_MYSQL_URL", "TEST_MYSQL8_URL"]

MOVE_APPOINTMENT = """---
call: MoveAppointment[appointment_id, day]
requests: [Can I come another day?, I can't make it tomorrow]
params:
  appointment_id: {grounded: true, question: What is your booking number?}
  day: {type: date, question: Which day suits you?}
context: [user_id]
preconditions:
  - query: SELECT doctor, moves FROM appointments WHERE id = :appointment_id AND user_id = :user_id
    message: I can't find that booking.
  - check: moves < 2
    message: A booking can be moved only twice.
confirm: Move your visit with {doctor} to {day}?
success_message: You now see {doctor} on {day}.
handler: sql
query:
  - UPDATE appointments SET day = :day, moves = moves + 1 WHERE id = :appointment_id AND user_id = :user_id
  - INSERT INTO changes VALUES (:appointment_id, :day)
---
Moves one of the user's appointments to another day.
"""
SCHEMA = """CREATE TABLE appointments (id VARCHAR(20) PRIMARY KEY, user_id TEXT, doctor TEXT, day DATE, moves INT);
CREATE TABLE changes (id VARCHAR(20), day DATE);
INSERT INTO appointments VALUES
  ('A-1042', 'u1', 'Dr Lee', '2031-03-10', 0), ('A-2077', 'u2', 'Dr Roy', '2031-03-11', 0)"""


class Clinic:
    """An agent directory and its database. The table names are unique, since a server is shared between tests."""

    def __init__(self, url, write_agent):
        self._suffix = uuid.uuid4().hex[:8]
        self._write_agent = write_agent
        self.engine = create_database_engine(url)
        self.action_text = MOVE_APPOINTMENT
        self.directory = write_agent({"agent.md": f"---\ndatabase: {url}\n---\nYou work at a clinic."})
        for statement in SCHEMA.split(";\n"):
            self.execute_sql(statement)

    def _rename_tables(self, text):
        for table in ("appointments", "changes"):
            text = text.replace(f" {table}", f" {table}_{self._suffix}")
        return text

    def execute_sql(self, statement):
        with self.engine.begin() as connection:
            cursor = connection.exec_driver_sql(self._rename_tables(statement))
            return [tuple(row) for row in cursor] if cursor.returns_rows else None

    def count_changes(self):
        return self.execute_sql("SELECT COUNT(*) FROM changes")[0][0]

    def edit_action(self, old_text, new_text):
        assert old_text in self.action_text
        self.action_text = self.action_text.replace(old_text, new_text)

    def load_agent(self, *outputs, **options):
        self._write_agent({"actions/move.md": self._rename_tables(self.action_text)})
        return Agent.load(self.directory, ScriptedModel(outputs), **options)

    def request_move(self, appointment_id="A-1042", user_id="u1", **options):
        agent = self.load_agent(f"Action: MoveAppointment[{appointment_id}, 2031-03-14]", "Answer: Bye.", **options)
        dialogue = agent.dialogue(context={"user_id": user_id})
        return dialogue, dialogue.send(f"Please move {appointment_id} to 2031-03-14.")


@pytest.fixture
def clinic(request, service, tmp_path, write_agent):
    variable = getattr(request, "param", None)
    clinic = Clinic(service(variable) if variable else f"sqlite:///{tmp_path}/clinic.db", write_agent)
    yield clinic
    clinic.execute_sql("DROP TABLE appointments")
    clinic.execute_sql("DROP TABLE changes")
    clinic.engine.dispose()


def pytest_generate_tests(metafunc):
    if metafunc.module.__name__.endswith("test_transactions"):
        metafunc.parametrize("clinic", [None, *SERVERS], indirect=True)
