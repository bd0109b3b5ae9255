import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine.handlers.sql.statements import parse_column_names, parse_statement


@pytest.mark.parametrize(
    ("dialect", "source", "names"),
    [
        ("sqlite", "SELECT ':a', \":b\", [x :c], `:d`, :e -- :f\n /* :g */ ;", ["e"]),
        ("sqlite", r"SELECT '\', :a, 'it''s :b'", ["a"]),
        ("sqlite", "SELECT 1 WHERE a IN (:a) AND b in :b AND c = :订单号", ["a", "b", "订单号"]),
        ("postgresql", r"SELECT :a::int, b::text, $$ :c; $$, $x$ ' :d $x$, E'\' :e', f[1:n], g[:h]", ["a", "h"]),
        ("mysql", "SELECT 'it\\'s :a', @x := :b, 5--:c # :d", ["b", "c"]),
    ],
)
def test_bind_parameters_are_found(dialect, source, names):
    assert [slot.name for slot in parse_statement(source, dialect).bind_parameters] == names


@pytest.mark.parametrize(
    "source",
    [
        "update t set a = 1",
        "/* SELECT */ DELETE FROM t",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "WITH x AS (SELECT 1) REPLACE INTO t SELECT * FROM x",
        "SELECT * INTO copy FROM t",
        "SELECT * FROM t FOR UPDATE",
        "SELECT nextval('s')",
        "CALL p()",
        "PRAGMA query_only = 0",
        "EXPLAIN ANALYZE SELECT 1",
    ],
)
def test_statement_is_classified_as_write(source):
    assert parse_statement(source, "postgresql").is_write


@pytest.mark.parametrize(
    "source",
    [
        "select replace(a, 'delete', ''), last_update, :update FROM t -- insert",
        "(SELECT 1) UNION (SELECT 2)",
        "VALUES (1)",
    ],
)
def test_statement_is_classified_as_read(source):
    assert not parse_statement(source, "sqlite").is_write


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("SELECT 1; DROP TABLE t", "one statement"),
        (" -- x", "empty"),
        ("SELECT 'a", "closed"),
        ("SELECT /* a", "closed"),
    ],
)
def test_invalid_statement_is_rejected(source, cause):
    with pytest.raises(ValueError, match=cause):
        parse_statement(source, "sqlite")


@given(st.text("':;-/*\\%\"` \nINa(?)"))
def test_quoted_text_is_never_parsed_as_sql(text):
    literal = "'" + text.replace("'", "''") + "'"
    statement = parse_statement(f"SELECT {literal}, :x", "sqlite")
    assert [slot.name for slot in statement.bind_parameters] == ["x"]
    assert statement.text.replace("\\:", ":") == f"SELECT {literal}, :p0"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('SELECT DISTINCT o.id, SUM(a * b) AS "Total", 1, COUNT(*) FROM o', ("id", "Total")),
        ("WITH t AS (SELECT * FROM o) SELECT (SELECT a, b FROM t) x, c IN (:items) AS y FROM t", ("x", "y")),
        ("SELECT a IS DISTINCT FROM b AS differs, ', c' AS d;", ("differs", "d")),
        ("SELECT id, o.* FROM o", None),
        ("VALUES (1)", None),
    ],
)
def test_column_names_come_from_the_outermost_select_list(source, expected):
    assert parse_column_names(source, "postgresql") == expected
