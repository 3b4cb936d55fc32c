import signal
import subprocess

import pytest

from nettrace_writer import NettraceWriter, write_shop_trace
from programs import CLI


@pytest.fixture
def shop(tmp_path):
    write_shop_trace(tmp_path / "shop.nettrace")
    return tmp_path / "shop.nettrace"


def test_events_has_the_keys_of_the_verb(cli, shop):
    for selected, listed in zip(cli.rows("sql", shop, "SELECT * FROM events"), cli.rows("events", shop), strict=True):
        shared = selected.keys() & listed.keys() - {"fields"}
        assert len(shared) == 17
        assert {key: selected[key] for key in shared} == {key: listed[key] for key in shared}


@pytest.mark.parametrize("condition", [
    "name = 'Demo-Shop/Order/Stop'",
    "name = 'demo-shop/order/stop' COLLATE NOCASE",
    "name IN ('Demo-Shop/Order/Stop', 'Demo-Shop/Order/Start') AND time_ms < 34",
    "name LIKE '%/start' AND time_ms BETWEEN 20 AND 50",
    "name GLOB '*Stop' OR time_ms = 11",
    "provider = 'Demo-Shop' AND time_ms > 194",
    "time_ms <= '14'",
])
def test_pushed_conditions_change_nothing(cli, shop, condition):
    pushed = cli.rows("sql", shop, f"SELECT position FROM events WHERE {condition} ORDER BY time_ms")
    plain = cli.rows("sql", shop, f"SELECT position FROM events WHERE ({condition}) + 0")
    assert pushed == plain and 0 < len(plain) < 60


def test_type_and_time_reach_the_blocks(cli, shop):
    plan = cli.rows("sql", shop, "EXPLAIN QUERY PLAN SELECT pid FROM events WHERE name = 'x' AND time_ms > 3")
    assert plan[0]["detail"].endswith(":name,time_ms")


def test_fields_joins_and_functions(cli, shop):
    assert cli.rows("sql", shop, """
        SELECT p.process, count(*) AS customer, max(e.orderId) AS last, percentile(time_ms, 50) AS median, t.count
        FROM events e JOIN processes p USING (pid) JOIN types t ON t.name = e.name
        WHERE fields ->> 'customer' REGEXP '^ZOË 1.$' GROUP BY 1 HAVING customer > 1""") == [
        {"process": "shop", "customer": 10, "last": 1019, "median": 150, "count": 20}]
    assert cli.rows("sql", shop, "SELECT count(*) AS n FROM events", "--type=Start", "--end=30") == [{"n": 3}]
    assert cli.rows("sql", shop, "SELECT count(*) AS n FROM threads WHERE tid IN (101, 102)") == [{"n": 2}]


def test_awkward_fields(cli, tmp_path):
    with NettraceWriter(tmp_path / "odd.nettrace") as out:
        fields = {"name": "string", "big": "u64", "order": {"total": "f64"}, 'a"); DROP': "i32"}
        out.event_type("App", 1, "Odd", fields).write(1, "inner", 2**64 - 1, (2.5,), 4)
    statement = 'SELECT "fields.name" a, big b, "order.total" c, "a""); DROP" d, 1 d FROM events'
    assert cli.rows("sql", tmp_path / "odd.nettrace", statement) == [
        {"a": "inner", "b": str(2**64 - 1), "c": 2.5, "d": 4, "d_2": 1}]


@pytest.mark.parametrize("statement", [
    "ATTACH '{out}' AS other", "VACUUM INTO '{out}'", "CREATE TABLE t(a)", "DELETE FROM events", "PRAGMA database_list",
    "SELECT load_extension('{out}')", "SELECT 1; SELECT 2", "",
])
def test_it_only_reads(cli, shop, tmp_path, statement):
    assert cli.run("sql", shop, statement.format(out=tmp_path / "out"), status=2).stdout == ""
    assert not (tmp_path / "out").exists()


def test_a_fault_names_its_place(cli, shop):
    done = cli.run("sql", shop, "SELECT name, nope FROM events", status=2)
    assert "no such column: nope, at character 14" in done.stderr


def test_ctrl_c_stops_an_endless_statement(cli, shop):
    statement = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 100000"
    with subprocess.Popen([CLI, "sql", shop, statement, "--format=csv"], env=cli.env, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"i\r\n"
        process.send_signal(signal.SIGINT)
        assert b"ancel" in process.communicate(timeout=60)[1]


def test_joins_of_events_are_not_quadratic(cli, tmp_path):
    """Reading the events once for each of these rows would take an hour."""
    count = 70000
    with NettraceWriter(tmp_path / "many.nettrace") as out:
        ask, answer = out.event_type("App", 1, "Ask", "n:i32"), out.event_type("App", 2, "Answer", "n:string")
        for n in range(count // 2):
            ask.write(2 * n + 1, n)
            answer.write(2 * n + 2, str(n * 7919 % (count // 2)))
    assert cli.rows("sql", tmp_path / "many.nettrace", """SELECT
        (SELECT count(*) FROM events a JOIN events b ON b.n = CAST(a.n AS INTEGER)
         WHERE a.name = 'App/Ask' AND b.name = 'App/Answer') AS by_field,
        (SELECT count(*) FROM events a JOIN events b ON b.time_ms BETWEEN a.time_ms + 1 AND a.time_ms + 2) AS by_time
        """) == [{"by_field": count // 2, "by_time": 2 * count - 3}]


def test_tables_lists_the_columns_of_sql_without_a_trace(cli, shop):
    listed = {}
    for row in cli.rows("tables"):
        listed.setdefault(row["table"], {})[row["column"]] = row["type"]
    assert [listed["requests"][key] for key in ("id", "duration_ms", "url")] == ["INTEGER", "REAL", "TEXT"]
    for table in listed:
        printed = cli.run("sql", shop, f"SELECT * FROM {table} LIMIT 0", "--format=csv").stdout
        assert printed.strip().split(",") == list(listed[table])


def test_rows_go_to_a_file_that_is_not_overwritten_unasked(cli, shop, tmp_path):
    words = "sql", shop, "SELECT count(*) AS n FROM events", "-o", tmp_path / "rows.csv"
    assert cli.run(*words).stdout == ""
    assert (tmp_path / "rows.csv").read_bytes() == f"n\r\n{cli.info(shop)['events']}\r\n".encode()
    assert "exists" in cli.run(*words, status=1).stderr
