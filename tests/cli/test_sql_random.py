"""Statements whose filters, order and groups the engine takes over, against SQLite on a plain copy of the rows."""

import random
import sqlite3

import pytest

from nettrace_writer import NettraceWriter
from programs import Cli

N_EVENTS = 3000
COLUMNS = {"position": "INTEGER", "time_ms": "REAL", "name": "TEXT", "tid": "INTEGER", "n": "BLOB", "x": "BLOB",
           "s": "BLOB"}
LITERALS = ["0", "1", "2", "2.0", "2.5", "-1", "'2'", "'2.0'", "'a'", "'B'", "''", "NULL", "x'61'", "'App/Whole'",
            "9007199254740993"]
AGGREGATES = ["count(*)", "count({})", "sum({})", "total({})", "avg({})", "min({})", "max({})", "count(DISTINCT {})",
              "sum({} * 2 + 1)", "length(group_concat({}))", "count(*) FILTER (WHERE {} > 1)"]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """The field `n` is an integer, a real number or text, depending on the event."""
    folder, rng = tmp_path_factory.mktemp("sql"), random.Random(1)
    cli, trace = Cli(folder / "private"), folder / "mixed.nettrace"
    with NettraceWriter(trace) as out:
        kinds = [(out.event_type("App", 1, "Whole", "n:i64 s:string"), [0, 1, 2, -1], ["a", "A", "B", "", "2"]),
                 (out.event_type("App", 2, "Real", "n:f64 x:f64"), [2.0, 2.5, -0.0], [0.25, 7.0, float("nan")]),
                 (out.event_type("App", 3, "Text", "n:string x:i64"), ["2", "2.0", "a"], [2**53, 2**53 + 1, -2**53, 1])]
        for time in range(N_EVENTS):
            kind, *choices = rng.choice(kinds)
            kind.write(1 + time // 2, *map(rng.choice, choices))
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE events ({', '.join(f'{key} {kind}' for key, kind in COLUMNS.items())})")
    database.executemany(f"INSERT INTO events VALUES ({', '.join('?' * len(COLUMNS))})", [
        [float(value) if key in "nx" and row["name"] == "App/Real" and value is not None else value
         for key, value in row.items()] for row in cli.rows("sql", trace, f"SELECT {', '.join(COLUMNS)} FROM events")])

    def check_statement(statement, **tolerance):
        try:
            expected = database.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            assert str(error) in cli.run("sql", trace, statement, status=2).stderr
            return []
        found = [tuple(row.values()) for row in cli.rows("sql", trace, statement)]
        assert found == [pytest.approx(row, **tolerance) if tolerance else row for row in expected], statement
        return found

    yield check_statement
    database.close()


def random_condition(rng):
    key, literal = rng.choice(list(COLUMNS)), rng.choice(LITERALS)
    return rng.choice([
        f"{key} {rng.choice(['=', '<', '<=', '>', '>=', '!='])} {literal}", f"{key} = {literal}", f"{key} IS NULL",
        f"{key} IS NOT NULL", f"{key} IN ({', '.join(rng.sample(LITERALS, 3))})", f"{key} LIKE '%a%'",
        f"{key} GLOB '2*'", f"{key} IN ({', '.join(map(str, range(2, 30)))})", "1"])


def test_filters_and_orders(check):
    rng, counts = random.Random(2), []
    for _ in range(60):
        order = ", ".join(key + rng.choice(["", " DESC"]) for key in rng.sample(list(COLUMNS)[1:], 2))
        limit = rng.choice(["LIMIT 5", "LIMIT 10 OFFSET 1020", ""])
        counts.append(len(check(f"SELECT position, s FROM events WHERE {random_condition(rng)} "
                                f"ORDER BY {order}, position {limit}")))
    assert sum(count > 1024 for count in counts) > 3 and sum(count > 0 for count in counts) > 20


def test_groups(check):
    rng = random.Random(3)
    for _ in range(60):
        keys = ", ".join(rng.sample(["name", "tid", "n", "x", "s"], rng.randint(1, 2)))
        figures = ", ".join(each.format(rng.choice(["n", "s", "time_ms"])) for each in rng.sample(AGGREGATES, 2))
        condition = random_condition(rng)
        check(rng.choice([f"SELECT {keys}, {figures} FROM events WHERE {condition} GROUP BY {keys}"] * 3 + [
            f"SELECT {figures} FROM events WHERE {condition}",
            f"SELECT * FROM (SELECT DISTINCT {keys} FROM events WHERE {condition} LIMIT 99) ORDER BY {keys}"]),
            rel=1e-12)


@pytest.mark.parametrize("statement", [
    "SELECT count(*), sum(c) FROM (SELECT count(*) c FROM events GROUP BY name, s)",
    "SELECT count(*) FROM (SELECT name FROM events LIMIT 700)",
    "SELECT count(*) FROM (SELECT DISTINCT name FROM events)",
    "SELECT name, count(*), sum(count(*)) OVER (ORDER BY name) FROM events GROUP BY name",
    "SELECT name, count(*), (SELECT count(*) FROM (VALUES (1), (2))) FROM events GROUP BY name",
    "SELECT sum((SELECT count(*) FROM (VALUES (1), (2)) WHERE column1 <= n)) FROM events",
    "SELECT column1, count(*), count(n) FROM (VALUES ('a'), ('z'), ('B')) LEFT JOIN events ON s = column1 GROUP BY 1",
    "SELECT count(*) FROM (VALUES ('a'), ('z'), ('B'), ('a')) LEFT JOIN events ON s = column1",
    "SELECT count(*) FROM events, (VALUES (1), (2), (3))",
    "SELECT upper(s), count(*) FROM events GROUP BY upper(s)",
    "SELECT count(DISTINCT rowid), count(*) FROM events GROUP BY name",
    "SELECT name, count(*) FROM events WHERE s = 'a' OR n = 2 GROUP BY name",
    "SELECT sum(x) FROM events WHERE name = 'App/Text'",
    "SELECT sum(abs(x) * 512) FROM events WHERE name = 'App/Text'",
    "SELECT s, count(*) FROM events GROUP BY s COLLATE NOCASE ORDER BY 2",
])
def test_rows_are_merged_only_where_that_changes_nothing(check, statement):
    check(statement)
