"""Return values of handlers as names and values."""

import json
import sqlite3
import threading
from collections import namedtuple
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from ipaddress import ip_network

import attrs
import pytest
from sqlalchemy import ForeignKey, create_engine, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

from react_engine import Agent, ScriptedModel
from react_engine.core.results import to_text
from react_engine.core.serialization import to_json_data


class Base(DeclarativeBase):
    pass


class Shelf(Base):
    __tablename__ = "shelves"
    id: Mapped[int] = mapped_column(primary_key=True)
    books: Mapped[list["Book"]] = relationship(back_populates="shelf")


class Book(Base):
    __tablename__ = "books"
    title: Mapped[str] = mapped_column(primary_key=True)
    shelf_id: Mapped[int] = mapped_column(ForeignKey("shelves.id"))
    shelf: Mapped[Shelf] = relationship(back_populates="books")


class PlainSeat:
    def __init__(self):
        self._row = 4
        self._token = "private"

    @property
    def row(self):
        return self._row


class SlottedSeat:
    __slots__ = ("_token", "row", "unset")

    def __init__(self):
        self.row = 4
        self._token = "private"


@dataclass
class DataclassSeat:
    row: int = 4
    _token: str = "private"


@attrs.define
class AttrsSeat:
    row: int = 4
    _token: str = "private"


@pytest.fixture
def session():
    engine = create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        yield session
    engine.dispose()


@pytest.mark.parametrize("seat", [PlainSeat(), SlottedSeat(), DataclassSeat(), AttrsSeat(), namedtuple("S", "row")(4)])
def test_object_gives_its_public_attributes(seat):
    assert json.loads(to_text({"seats": [seat]})) == {"seats": [{"row": 4}]}


def test_orm_instance_gives_columns_and_loaded_relationships(session):
    shelf = Shelf(id=3, books=[Book(title="Emma")])
    session.add(shelf)
    session.commit()
    assert to_json_data(shelf) == {"id": 3}
    assert shelf.books
    assert to_json_data(shelf) == {"id": 3, "books": [{"title": "Emma", "shelf_id": 3}]}


def test_rows_keep_every_column(session):
    query = "SELECT 1 AS id, 2 AS id"
    assert to_json_data(session.execute(text(query))) == [{"id": 1, "id_2": 2}]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        assert to_json_data(connection.execute(query)) == [{"id": 1, "id_2": 2}]


def test_numpy_values_give_plain_values():
    numpy = pytest.importorskip("numpy")
    values = [numpy.float32(0.1), numpy.array([[1, 2]]), numpy.bool_(True), numpy.array([(1,)], [("id", "i4")])]
    assert to_text([*values, numpy.datetime64("2031-05-06")]) == '[0.1, [[1, 2]], true, [{"id": 1}], "2031-05-06"]'


def test_data_frame_gives_whole_rows_and_its_labels():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"city": ["x" * 99, "y"], "total": [1.5, None]})
    expected = [{"city": "x" * 99, "total": 1.5}, {"city": "y", "total": None}]
    assert to_json_data(frame) == to_json_data(frame.set_index("city")) == expected
    assert to_json_data(frame.iloc[1]) == expected[1]


def test_value_with_a_text_form_keeps_it():
    assert to_text({date(2031, 5, 6): ip_network("10.0.0.0/8")}) == '{"2031-05-06": "10.0.0.0/8"}'


def test_cycle_and_opaque_attribute_give_placeholders():
    seat = PlainSeat()
    seat.next = seat
    seat.lock = threading.Lock()
    assert to_json_data(seat) == {"row": 4, "next": "<PlainSeat>", "lock": "<lock>"}


@pytest.mark.parametrize("create_value", [object, lambda: (1 / count for count in [0])])
@pytest.mark.parametrize(("risk", "expected_status"), [("low", "fatal_error"), ("medium", "success")])
def test_unserializable_result_fails_only_a_read(create_value, risk, expected_status):
    agent = Agent(model=ScriptedModel(["Action: run[]", "Answer: I see."]))
    agent.action(name="run", description="Runs.", risk=risk)(lambda: create_value())
    step = agent.dialogue().send("Run it.").steps[0]
    assert step.status == expected_status
    assert "cannot be read" in step.result
