import datetime
import gc
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from sqlalchemy import event

from react_engine.core.results import Call, Notice, Outcome, Result
from react_engine.errors import FileError
from react_engine.handlers.sql.database import ActionDatabase
from react_engine.handlers.sql.handler import SqlHandler
from react_engine.support.database_url import create_database_engine

SCHEMA = """
CREATE TABLE {t} (id INT PRIMARY KEY, owner VARCHAR(20), note VARCHAR(99), total DECIMAL(9, 2), day DATE);
INSERT INTO {t} VALUES (1, 'u1', '已发货 🚚', 19.95, '2027-03-31'), (2, 'u1', NULL, 5.25, NULL), (3, 'u2', 'x', 1, NULL)
"""
MYSQL_SERVERS = ["TEST_MYSQL_URL", "TEST_MYSQL8_URL"]
SERVERS = ["TEST_POSTGRES_URL", *MYSQL_SERVERS]
on_servers = pytest.mark.parametrize("shop", SERVERS, indirect=True)


class Shop:
    def __init__(self, source, directory, table):
        self.source = source
        self.table = table
        self.database = ActionDatabase(source, directory)

    def __call__(self, query, timeout=5, max_rows=20, **args):
        sql = SqlHandler(self.database, query.replace("{t}", self.table), max_rows)
        return sql(Call(args, {"user_id": "u1"}, "key-1", timeout))

    def run_script(self, script):
        engine = create_database_engine(self.source)
        with engine.begin() as connection:
            for statement in script.replace("{t}", self.table).split(";\n"):
                connection.exec_driver_sql(statement)
        engine.dispose()

    def create_connection_killer(self):
        is_postgres = self.database.dialect == "postgresql"
        connection_id = self(f"SELECT {'pg_backend_pid' if is_postgres else 'connection_id'}() AS n").text.removeprefix(
            "n: "
        )
        return lambda *_: self.run_script(
            f"SELECT pg_terminate_backend({connection_id}, 5000)" if is_postgres else f"KILL {connection_id}"
        )


@pytest.fixture(params=["shop.sql", "sqlite:///shop.db", *SERVERS])
def shop(request, service, tmp_path):
    source = service(request.param) if request.param in SERVERS else request.param
    shop = Shop(source, tmp_path, f"t{uuid.uuid4().hex[:8]}")
    if source == "shop.sql":
        (tmp_path / source).write_text(SCHEMA.format(t=shop.table), encoding="utf-8")
    else:
        shop.run_script(SCHEMA)
    yield shop
    shop.database.close()
    if request.param in SERVERS:
        shop.run_script("DROP TABLE {t}")


def test_rows_are_formatted_as_text(shop):
    assert shop("SELECT note, total, day FROM {t} WHERE owner = :user_id ORDER BY id") == Result.success(
        "note: 已发货 🚚; total: 19.95; day: 2027-03-31\nnote: null; total: 5.25; day: null"
    )
    assert shop("SELECT total - 19.85 AS rest FROM {t} WHERE id = :id", id="1").text in ("rest: 0.1", "rest: 0.10")


def test_context_takes_precedence_over_argument(shop):
    assert shop("SELECT id FROM {t} WHERE id = :id AND owner = :user_id", id=3, user_id="u2") == Result.not_found()


def test_typed_values_are_bound(shop):
    query = "SELECT id FROM {t} WHERE day = :day AND total + 0 > :low AND note = :note AND note LIKE '%货%' LIMIT :n"
    assert shop(query, day=datetime.date(2027, 3, 31), low=Decimal("19.9"), note="已发货 🚚", n=1).text == "id: 1"
    assert shop("SELECT ' :a 5%' AS a, '12:30' AS b").text == "a: :a 5%; b: 12:30"


@pytest.mark.parametrize("placeholder", [":ids", "(:ids)"])
def test_list_parameter_is_expanded(shop, placeholder):
    query = f"SELECT id FROM {{t}} WHERE id IN {placeholder} ORDER BY id"
    assert [shop(query, ids=ids).text for ids in ([1, 3], ["2"], 2)] == ["id: 1\nid: 3", "id: 2", "id: 2"]
    assert shop(query, ids=[]) == Result.not_found()


def test_absent_argument_binds_null(shop):
    query = "SELECT count(*) AS n FROM {t} WHERE :owner IS NULL OR owner = :owner"
    assert (shop(query).text, shop(query, owner="u2").text) == ("n: 3", "n: 1")


def test_unbounded_result_is_capped(shop):
    digits = " UNION ALL ".join(f"SELECT {n}" for n in range(10))
    query = f"WITH d (n) AS ({digits}) SELECT 1 AS n FROM d a, d b, d c, d e, d f, d g, d h, d i, d j"
    assert shop(query, max_rows=2) == Result(Outcome.SUCCESS, "n: 1\nn: 1", Notice("rows_capped", {"limit": 2}))
    assert shop(query.replace("1 AS n", "sum(a.n * j.n)"), timeout=0.05) == Result.retryable_error()
    assert shop("SELECT id FROM {t}", max_rows=3).notice is None


def test_write_reports_affected_rows(shop):
    update = "UPDATE {t} SET note = :idempotency_key WHERE owner = :who"
    assert shop("SELECT id FROM {t}", max_rows=1).notice
    assert shop(update, who="u1") == Result(Outcome.SUCCESS, notice=Notice("rows_changed", {"count": 2}))
    assert shop(update, who="nobody") == Result.not_found()


@pytest.mark.parametrize("shop", ["shop.sql", "TEST_POSTGRES_URL", "TEST_MYSQL_URL"], indirect=True)
def test_write_with_returning_gives_rows(shop):
    assert shop("INSERT INTO {t} (id, note) VALUES (4, :note) RETURNING note", note="好\n😀").text == "note: 好 😀"
    assert shop("DELETE FROM {t} WHERE owner = 'u1' OR id = 4 RETURNING id", max_rows=1).notice.key == "rows_capped"
    assert shop("SELECT id FROM {t}").text == "id: 3"


@pytest.mark.parametrize("value", ["1; DROP TABLE orders", "1 OR 1=1", "1' OR '1'='1", "1\0", "\ud83d", 10**30])
def test_injection_value_matches_no_row(shop, value):
    for query in ("SELECT note FROM {t} WHERE id = :id", "DELETE FROM {t} WHERE id = :id"):
        assert shop(query, id=value) in (Result.not_found(), Result.fatal_error())
    assert shop("SELECT id FROM {t} WHERE owner = :owner", owner=0) in (Result.not_found(), Result.fatal_error())
    assert shop("SELECT count(*) AS n FROM {t}").text == "n: 3"


def test_failure_log_omits_bound_values(shop, caplog):
    assert shop("SELECT missing FROM {t}") == Result.fatal_error()
    assert "missing" in caplog.text
    assert shop("INSERT INTO {t} (id) VALUES (:pin), (:pin)", pin="hunter2" * 50) == Result.fatal_error()
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("shop", MYSQL_SERVERS, indirect=True)
@pytest.mark.parametrize(
    "condition",
    [
        "note = :code",
        ":code = note",
        "note<=>:code",
        "TRIM(note) = (:code)",
        "note IN :code",
        "note IN ('none', :code)",
        "NOT note != :code",
        "(owner, note) = ('u1', :code)",
        "CASE note WHEN :code THEN 1 END",
    ],
)
def test_number_equals_only_its_exact_text(shop, condition):
    shop.run_script("UPDATE {t} SET note = CONCAT('730-', id)")
    for code in (730, Decimal(730)):
        assert shop(f"SELECT id FROM {{t}} WHERE {condition}", code=code) == Result.not_found()
        assert shop(f"UPDATE {{t}} SET total = 0 WHERE {condition}", code=code) == Result.not_found()
    shop.run_script("UPDATE {t} SET note = '730' WHERE id = 2")
    assert shop(f"SELECT id FROM {{t}} WHERE {condition}", code=730).text == "id: 2"


@pytest.mark.parametrize("shop", MYSQL_SERVERS, indirect=True)
def test_numbers_remain_exact_on_mysql(shop):
    large = 2**60
    shop.run_script("ALTER TABLE {t} ADD big BIGINT, ADD flag BIT, ADD doc JSON")
    update = "UPDATE {t} SET flag = :one, big = :large + id, doc = JSON_OBJECT('n', id)"
    assert shop(update, one=1, large=large).status == Outcome.SUCCESS
    for condition, value in [
        ("big = :value", large + 2),
        ("big IN :value", [large + 2, large + 9]),
        ("total = :value", Decimal("5.250")),
        ("JSON_EXTRACT(doc, '$.n') = :value", 2),
        ("flag = :value AND id = 2", True),
    ]:
        assert shop(f"SELECT id FROM {{t}} WHERE {condition}", value=value).text == "id: 2", condition


@on_servers
def test_write_is_rolled_back_at_its_timeout(shop):
    sleep = "pg_sleep(600) IS NULL" if shop.database.dialect == "postgresql" else "SLEEP(600) >= 0"
    assert shop(f"UPDATE {{t}} SET total = 0 WHERE id = 3 AND {sleep}", timeout=0.2) == Result.retryable_error()
    with shop.database.connect() as blocker:
        blocker.exec_driver_sql(f"UPDATE {shop.table} SET total = 9 WHERE id = 3")
        assert shop("UPDATE {t} SET total = 0 WHERE id = 3", timeout=0.2) == Result.retryable_error()
    assert shop("SELECT id FROM {t} WHERE total = 1").text == "id: 3"


def test_concurrent_calls_succeed(shop):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: shop("UPDATE {t} SET total = total + 1 WHERE id = 2"), range(24)))
    assert shop("SELECT total FROM {t} WHERE id = 2").text == "total: 29.25"


@on_servers
def test_read_cannot_write_through_function(shop):
    body = {
        "postgresql": "LANGUAGE sql AS 'DELETE FROM {t}; SELECT 1'",
        "mysql": "BEGIN DELETE FROM {t}; RETURN 1; END",
    }
    shop.run_script("CREATE FUNCTION {t}_wipe() RETURNS INT " + body[shop.database.dialect])
    assert shop("SELECT {t}_wipe()") == Result.fatal_error()
    shop.run_script("DROP FUNCTION {t}_wipe")
    assert shop("SELECT count(*) AS n FROM {t}").text == "n: 3"


@on_servers
def test_procedure_call_is_committed(shop):
    language = "LANGUAGE sql BEGIN ATOMIC" if shop.database.dialect == "postgresql" else "BEGIN"
    shop.run_script(f"CREATE PROCEDURE {{t}}_drop(n INT) {language} DELETE FROM {{t}} WHERE id = n; END")
    assert shop("CALL {t}_drop(:id)", id=1) == Result.success()
    shop.run_script("DROP PROCEDURE {t}_drop")
    assert shop("SELECT count(*) AS n FROM {t}").text == "n: 2"


@on_servers
def test_dropped_idle_connection_is_replaced(shop):
    shop.create_connection_killer()()
    assert shop("DELETE FROM {t} WHERE id = 3").status == Outcome.SUCCESS


@on_servers
@pytest.mark.parametrize(
    ("failure_point", "query", "outcome"),
    [("commit", "DELETE FROM {t}", Outcome.UNKNOWN), ("before_execute", "SELECT 1", Outcome.RETRYABLE_ERROR)],
)
@pytest.mark.filterwarnings("ignore:.*ServerCursor")  # SQLAlchemy leaves a dead connection's cursor to the collector
def test_lost_connection_maps_to_outcome(shop, failure_point, query, outcome):
    event.listen(shop.database.get_engine(), failure_point, shop.create_connection_killer(), once=True)
    assert shop(query) == Result(outcome)
    gc.collect()


@on_servers
def test_refused_connection_does_not_log_password(shop, tmp_path, caplog):
    url = shop.database.get_engine().url.set(password="hunter2").render_as_string(hide_password=False)
    assert Shop(url, tmp_path, shop.table)("DELETE FROM {t}") == Result.retryable_error()
    assert caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("shop", ["shop.sql"], indirect=True)
def test_embedded_databases_are_private(shop, tmp_path):
    assert shop("WITH x AS (SELECT 9) DELETE FROM {t} WHERE id IN x") == Result.not_found()
    assert shop("WITH x AS (SELECT 1) DELETE FROM {t}").notice == Notice("rows_changed", {"count": 3})
    assert Shop("shop.sql", tmp_path, shop.table)("SELECT count(*) AS n FROM {t}").text == "n: 3"


def test_first_argument_selects_statement(tmp_path):
    (tmp_path / "empty.sql").touch()
    sql = SqlHandler(ActionDatabase("empty.sql", tmp_path), {"a": "SELECT :value AS a", "b": "SELECT :user_id AS b"})
    assert (sql.parameters, sql.is_write) == ({"value", "user_id"}, False)
    assert sql(Call({"key": "a", "value": "007"}, {}, "", None)).text == "a: 007"
    assert sql(Call({"key": "c", "value": "007"}, {}, "", None)).notice == Notice("bad_value", {"name": "key"})


def test_script_error_names_line(tmp_path):
    (tmp_path / "a.sql").write_text(
        "CREATE TABLE t (a);\nINSERT INTO t VALUES (';');\n\n-- next\nINSERT INTO u\nVALUES (1);"
    )
    with pytest.raises(FileError, match=r"a\.sql:5: no such table: u"):
        ActionDatabase("a.sql", tmp_path).get_engine()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("shop.db", "must be an .sql file"),
        ("sqlite:///absent.db", "no database file"),
        ("postgresql://me:pass@hunter2@db/shop", "%40"),
        ("postgresql://me:hunter2/shop", "should read like"),
        ("nosuch://me:hunter2@db/shop", "cannot use this nosuch URL"),
    ],
)
def test_invalid_database_source_is_rejected(tmp_path, source, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        ActionDatabase(source, tmp_path).get_engine()
    assert "hunter2" not in str(raised.value)


def test_missing_driver_error_names_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(ValueError, match=r"react-engine\[mysql\]"):
        ActionDatabase("mariadb://me@db/shop", tmp_path).get_engine()
