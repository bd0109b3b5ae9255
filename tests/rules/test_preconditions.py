from decimal import Decimal

import pytest
from click.testing import CliRunner

from react_engine import Action, Agent, Context, FileError, ScriptedModel, UsageError
from react_engine.cli import main


def test_other_customers_record_is_refused_before_confirmation(clinic):
    dialogue, reply = clinic.request_move("A-2077")
    assert (reply.status, reply.reason, reply.text) == ("answer", "precondition_failed", "I can't find that booking.")
    assert [(step.action, step.status) for step in dialogue.audit()] == [("MoveAppointment", "precondition_failed")]
    assert "Dr Roy" not in dialogue.dumps()


def test_model_sees_the_refusal_in_the_next_turn(clinic):
    agent = clinic.load_agent("Action: MoveAppointment[A-9, 2031-03-14]", "Answer: Please check the number.")
    dialogue = agent.dialogue(context={"user_id": "u1"})
    dialogue.send("Move A-9 to 2031-03-14")
    agent.loads(dialogue.dumps()).send("Why?")
    assert any("find that booking" in message["content"] for message in agent.model.requests[-1].messages)


def test_rule_is_checked_again_after_the_yes(clinic):
    dialogue, _ = clinic.request_move()
    clinic.execute_sql("UPDATE appointments SET moves = 2")
    assert dialogue.send("yes").text == "A booking can be moved only twice."
    assert clinic.count_changes() == 0


def test_changed_value_needs_a_new_token(clinic):
    dialogue, first = clinic.request_move()
    clinic.execute_sql("UPDATE appointments SET doctor = 'Dr Wu'")
    second = dialogue.confirm(first.token)
    assert second.text.startswith("The details have changed since I asked")
    assert dialogue.confirm(first.token).token == second.token != first.token
    assert clinic.count_changes() == 0
    dialogue.confirm(second.token)
    assert clinic.count_changes() == 1


def test_change_of_unconfirmed_variable_does_not_ask_again(clinic):
    dialogue, _ = clinic.request_move()
    clinic.execute_sql("UPDATE appointments SET moves = 1")
    assert dialogue.send("yes").status == "answer"
    assert '"moves"' not in dialogue.dumps()


@pytest.mark.parametrize("statement", ["UPDATE appointments SET moves = NULL", "ALTER TABLE appointments DROP moves"])
def test_evaluation_error_refuses_the_call(clinic, statement, caplog):
    clinic.execute_sql(statement)
    _, reply = clinic.request_move()
    assert (reply.status, reply.reason) == ("gave_up", "precondition_error")
    assert "could not be evaluated" in caplog.text


def test_wildcard_columns_are_resolved_at_run_time(clinic):
    clinic.edit_action("SELECT doctor, moves", "SELECT *")
    assert "Dr Lee to Friday, March 14" in clinic.request_move()[1].text
    clinic.edit_action("with {doctor}", "with {docter}")
    assert clinic.request_move()[1].reason == "precondition_error"


@pytest.mark.parametrize(("is_changed", "change_count"), [(False, 1), (True, 0)])
def test_approval_rule_reads_variables_and_covers_only_their_values(clinic, is_changed, change_count):
    clinic.edit_action("confirm:", "requires_approval: doctor == 'Dr Lee'\nconfirm:")
    dialogue, _ = clinic.request_move()
    reply = dialogue.send("yes")
    assert reply.status == "pending_approval"
    if is_changed:
        clinic.execute_sql("UPDATE appointments SET doctor = 'Dr Wu'")
    assert ("have changed" in dialogue.resolve_approval(reply.token, True, "supervisor").text) is is_changed
    assert clinic.count_changes() == change_count


@pytest.mark.parametrize(
    ("old_text", "new_text", "line", "cause"),
    [
        ("moves < 2", "movs < 2", 11, "movs.*moves"),
        ("moves < 2", "moves = 2", 11, "not an expression"),
        ("moves < 2", "", 11, "no value"),
        ("with {doctor}", "with {docter}", 13, "docter"),
        ("id = :appointment_id AND user_id = :user_id\n    message", "id = :booking\n    message", 9, "booking"),
        ("that booking.", "{doctor}.", 10, "doctor"),
        ("    message: A booking can be moved only twice.\n", "", 11, "needs a `message`"),
        ("SELECT doctor, moves FROM", "DELETE FROM", 9, "only read"),
        ("(:appointment_id, :day)", "(:appointment_id, :date)", 18, "date"),
        ("INSERT INTO changes VALUES (:appointment_id, :day)", "COMMIT", 18, "one transaction"),
    ],
)
def test_error_names_line_and_cause(clinic, old_text, new_text, line, cause):
    clinic.edit_action(old_text, new_text)
    with pytest.raises(FileError, match=cause) as raised:
        clinic.load_agent()
    assert raised.value.line == line


def test_check_of_column_that_shadows_a_parameter_is_an_error(clinic):
    clinic.edit_action("doctor, moves", "doctor, day")
    clinic.edit_action("moves < 2", "day > today")
    with pytest.raises(FileError, match="rename it with AS"):
        clinic.load_agent()


@pytest.mark.parametrize(
    ("amount", "expected"), [("30", "Refund 30 of 45.50?"), ("45.51", "You paid only 45.50."), ("0", "No such order.")]
)
async def test_python_function_has_preconditions(amount, expected):
    async def find_order(amount, user_id):
        return {"total": Decimal("45.50")} if amount and user_id == "u1" else None

    agent = Agent(model=ScriptedModel([f"Action: refund[{amount}]"]))

    @agent.action(
        confirm="Refund {amount} of {total}?",
        preconditions=[
            {"function": find_order, "message": "No such order."},
            {"check": "amount <= total", "message": "You paid only {total}."},
        ],
    )
    def refund(amount: Decimal, user_id: Context[str]):
        raise AssertionError

    assert (await agent.dialogue(context={"user_id": "u1"}).asend(f"Refund {amount}")).text.startswith(expected)


def test_host_action_is_not_dispatched_if_query_finds_no_row(tmp_path):
    (tmp_path / "codes.sql").write_text("CREATE TABLE codes (pin TEXT); INSERT INTO codes VALUES ('739154');")
    rules = [{"query": "SELECT pin FROM codes WHERE pin = :code", "message": "Wrong code."}]
    action = Action.from_schema("Open", "Opens.", {"properties": {"code": {"type": "string"}}}, preconditions=rules)
    agent = Agent(
        actions=[action], model=ScriptedModel(["Action: Open[1]", "Action: Open[739154]"]), database="codes.sql"
    )
    assert agent.dialogue().send("1").text == "Wrong code."
    assert agent.dialogue().send("739154").status == "action"


def test_undefined_name_in_python_is_rejected_at_registration():
    with pytest.raises(UsageError, match=r"pay: check: .*amont"):
        Agent(model=ScriptedModel([])).action(
            lambda amount: None, name="pay", preconditions=[{"check": "amont < 5", "message": "No."}]
        )


def test_secret_is_masked_in_variables():
    agent = Agent(model=ScriptedModel(["Action: pay[]"]))
    rules = [{"function": lambda api_key: {"account": f"id-{api_key}"}, "message": "No."}]

    @agent.action(confirm="Pay from {account}?", preconditions=rules)
    def pay(api_key: Context[str]): ...

    dialogue = agent.dialogue(secrets={"api_key": "hunter2hunter2"})
    assert dialogue.send("Pay").status == "confirm"
    assert "hunter2" not in dialogue.dumps()


@pytest.mark.parametrize(("bill_id", "expected"), [("B202612", "confirm"), ("B202613", "answer")])
def test_after_checks_only_the_arguments_that_the_prerequisite_shares(write_agent, bill_id, expected):
    parameters = "params:\n  bill_id: {pattern: 'B\\d{6}', grounded: true}\n"
    files = {
        "actions/get.md": f"---\ncall: GetBill[bill_id]\n{parameters}handler: reply\ntext: 'total: 389'\n---\nReads.",
        "actions/refund.md": f"---\ncall: Refund[amount, bill_id]\n{parameters}"
        "  amount: {type: decimal, grounded: true}\nwhen: {after: GetBill}\nrisk: high\nhandler: host\n---\nRefunds.",
    }
    model = ScriptedModel(["Action: GetBill[B202612]", f"Action: Refund[260, {bill_id}]", "Answer: Which bill?"])
    assert Agent.load(write_agent(files), model).dialogue().send("Refund 260 of B202612 or B202613").status == expected


@pytest.mark.parametrize(
    ("appointment_id", "expectation", "options", "exit_code"),
    [
        ("A-2077", "refused I can't find that booking.", [], 0),
        ("A-2077", "refused I can't find that booking.", ["--handlers"], 0),
        ("A-2077", "refused", ["--handlers"], 0),
        ("A-2077", "refused Another message.", ["--handlers"], 1),
        ("A-1042", "refused", ["--handlers"], 1),
    ],
)
def test_transcript_records_a_refusal(clinic, tmp_path, appointment_id, expectation, options, exit_code):
    clinic.load_agent()
    call = f"MoveAppointment[{appointment_id}, 2031-03-14]"
    (tmp_path / "case.md").write_text(
        f"---\ncontext: {{user_id: u1}}\n---\nUser: Move {appointment_id}\nAction: {call}\nExpect: {expectation}\n"
    )
    result = CliRunner().invoke(main, ["replay", "case.md", "--agent", str(clinic.directory), *options])
    assert result.exit_code == exit_code, result.output


def test_claim_of_success_after_a_refusal_is_corrected(clinic):
    outputs = ["Action: MoveAppointment[A-1042, 2031-03-14]", "Answer: I have moved your appointment.", "Answer: No."]
    dialogue = clinic.load_agent(*outputs).dialogue(context={"user_id": "u1"})
    dialogue.send("Move A-1042 to 2031-03-14")
    clinic.execute_sql("UPDATE appointments SET moves = 2")
    assert dialogue.send("Yes. Is there parking?").text == "A booking can be moved only twice. No."


def test_subagents_refusal_is_a_failed_call():
    inner = Agent(model=ScriptedModel(["Action: renew[]"]))
    inner.action(
        lambda: "renewed", name="renew", risk="medium", preconditions=[{"check": "false", "message": "Closed."}]
    )
    outer = Agent(
        actions=[inner.as_action("Library", "Renews.")],
        model=ScriptedModel(["Action: Library[renew]", "Answer: Sorry."]),
    )
    (step,) = outer.dialogue().send("Renew it").steps
    assert (step.status, step.result) == ("fatal_error", "Closed.")
