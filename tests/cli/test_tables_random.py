"""Every table's filter, sort and groups against SQLite, which evaluates them over a copy of the table's plain rows.

The tables are found from the program's help, so a new one is covered as soon as the traces here give it rows.
"""

import json
import math
import random
import re
import sqlite3

import pytest

from etl_writer import EtlWriter
from full_scene import write_full_traces
from heap_scenes import random_heap, write_snapshots
from io_scene import write_random_io
from programs import SOURCE, Cli
from request_scenes import Iis
from runtime_scenes import write_runtime_trace
from span_scenes import write_service

CASES = 5


def write_random_server(path):
    rng = random.Random(5)
    with EtlWriter(path, cpus=1) as etl:
        web = Iis(etl, machine="web1")
        for number in range(1, 41):
            at = number * 100
            web.start(at, number, rng.choice(["/cart", "/Cart", "/pay?id=1", "/pay?id=2"]))
            web.sql(at + 1, number, rng.choice(["select 1", "SELECT 1", "update t"]))
            web.sql(at + rng.randint(2, 9), number)
            if rng.random() < 0.5:
                web.throw(at + 10, rng.choice(["Timeout", "timeout", "Refused"]), rng.choice(["late", "no route"]))
            if rng.random() < 0.5:
                web.collect(at + 11, at + 11 + rng.choice([0.25, 1, 3.5]), number)
            if rng.random() < 0.9:
                web.end(at + rng.randint(20, 25), number, rng.choice([200, 200, 404, 500]))
    return path


def as_sql_value(value):
    return json.dumps(value) if isinstance(value, (list, dict)) else value


class Table:
    """The rows of a verb, in the trace where it has most, copied into the SQLite table `name`."""

    def __init__(self, cli, database, name, traces):
        self.cli, self.database, self.name = cli, database, name
        self.rows, self.trace = max(((cli.rows(name, trace), trace) for trace in traces), key=lambda each: len(each[0]))
        assert len(self.rows) > 1, f"no trace of this test gives the table {name} several rows"
        self.keys = list(self.rows[0])
        database.execute(f"CREATE TABLE {name} ({', '.join(self.keys)})")
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(self.keys))})",
                             [[as_sql_value(value) for value in row.values()] for row in self.rows])
        self.numbers = [key for key in self.keys if {type(value) for value in self.values(key)} in
                        ({int}, {float}, {int, float})]
        self.texts = [key for key in self.keys if self.values(key) and
                      all(type(value) is str and re.fullmatch(r'[ !#-\[\]-~]+', value) for value in self.values(key))]

    def values(self, key):
        return [row[key] for row in self.rows if row[key] is not None]

    def run(self, *options):
        return self.cli.rows(self.name, self.trace, *options)

    def random_term(self, rng):
        """The same condition as a query and in SQL. A comparison with an unknown value is false."""
        key = rng.choice(self.numbers + self.texts)
        value = rng.choice(self.values(key))
        if key in self.numbers:
            operator = rng.choice(["==", "!=", "<", "<=", ">", ">="])
            query, sql = f"{key} {operator} {value!r}", f"{key} {operator} {value!r}"
        else:
            value = rng.choice([value, value.upper()])
            literal = "'" + value.replace("'", "''") + "'"
            operator, sql = rng.choice([("==", f"{key} = {literal} COLLATE NOCASE"), ("===", f"{key} = {literal}"),
                                        ("!=", f"{key} != {literal} COLLATE NOCASE"),
                                        ("Contains", f"instr(lower({key}), lower({literal})) > 0")])
            query = f'{key} {operator} "{value}"'
        return (f"{key} Exists", f"{key} IS NOT NULL") if rng.random() < 0.1 else (query, f"coalesce({sql}, 0)")

    def random_condition(self, rng):
        (query, sql), (other_query, other_sql) = self.random_term(rng), self.random_term(rng)
        return rng.choice([(query, sql), (f"!({query})", f"NOT {sql}"),
                           (f"{query} && !({other_query})", f"{sql} AND NOT ({other_sql})"),
                           (f"{query} || {other_query}", f"{sql} OR {other_sql}")])


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    cli, database = Cli(folder / "private"), sqlite3.connect(":memory:")
    traces = [write_runtime_trace(folder / "runtime.etl"),
              SOURCE / "data/sample/sample.tlark", write_random_server(folder / "web.etl"),
              write_full_traces(folder)[0], write_service(folder / "service.nettrace", random.Random(5))]
    traces.append(write_random_io(folder / "io.etl", random.Random(5)))
    heaps = [random_heap(random.Random(seed), 200) for seed in (1, 2)]
    traces.append(write_snapshots(folder / "heap.nettrace", *heaps))
    verbs = re.findall(r"^  (\w+)  ", cli.run("--help").stdout, re.MULTILINE)
    names = [verb for verb in verbs if "\nColumns: " in cli.run(verb, "--help").stdout]
    assert {"types", "threads", "requests", "calls", "gc", "exceptions"} <= set(names)
    yield [Table(cli, database, name, traces) for name in names]
    database.close()


def test_the_verb_its_help_and_the_sql_table_agree(tables):
    for table in tables:
        assert re.search(r"^Columns: (.*)", table.cli.run(table.name, "--help").stdout, re.M)[1].split() == table.keys
        for selected, row in zip(table.cli.rows("sql", table.trace, f"SELECT * FROM {table.name}"), table.rows,
                                 strict=True):
            assert list(selected) == table.keys
            assert {key: json.loads(value) if isinstance(row[key], (list, dict)) else value
                    for key, value in selected.items()} == row


def test_filters_and_sorts(tables):
    rng, n_narrowed = random.Random(1), 0
    for table in tables:
        for _ in range(CASES):
            query, sql = table.random_condition(rng)
            keys = [(key, rng.random() < 0.5) for key in rng.sample(table.numbers + table.texts, 2)]
            order = ", ".join(f"{key} COLLATE NOCASE {'DESC' * descends} NULLS LAST" for key, descends in keys)
            limit = rng.choice([3, 10000])
            found = table.database.execute(f"SELECT rowid FROM {table.name} WHERE {sql} ORDER BY {order}, rowid")
            expected = [table.rows[rowid - 1] for rowid, in found]
            options = [f"--where={query}", f"--sort={','.join('-' * descends + key for key, descends in keys)}"]
            assert table.run(*options, f"--limit={limit}") == expected[:limit], (table.name, options)
            n_narrowed += 0 < len(expected) < len(table.rows)
    assert n_narrowed > len(tables) * CASES / 3


def test_groups(tables):
    rng = random.Random(2)
    for table in tables:
        for _ in range(CASES):
            query, sql = table.random_condition(rng)
            measure = rng.choice(table.numbers)
            # A group's own figures have these keys.
            keys = rng.sample([key for key in table.numbers + table.texts if key != "count"], rng.randint(1, 2))
            by = ", ".join(keys)
            expected = {tuple(row[:len(keys)]): row[len(keys):] for row in table.database.execute(
                f"SELECT {by}, count(*), sum({measure}), avg({measure}), max({measure}), json_group_array({measure}) "
                f"FROM {table.name} WHERE {sql} GROUP BY {by}")}
            options = [f"--where={query}", f"--group-by={by}", f"--measure={measure}"]
            groups = table.run(*options)
            assert [group["count"] for group in groups] == sorted((each[0] for each in expected.values()), reverse=True)
            for group in groups:
                *figures, members = expected.pop(tuple(group[key] for key in keys))
                values = sorted(value for value in json.loads(members) if value is not None)
                figures += [values[math.ceil(len(values) * percent / 100) - 1] if values else None
                            for percent in (50, 95, 99)]
                assert [group[key] for key in ("count", "sum", "mean", "max", "p50", "p95", "p99")] == pytest.approx(
                    figures, rel=1e-9, abs=1e-6), (table.name, options)


def test_joins(tables):
    """These run long enough for an index of the inner table to take over."""
    rng = random.Random(3)
    for table in tables:
        for _ in range(2):
            key, number = rng.choice(table.numbers + table.texts), rng.choice(table.numbers)
            condition = rng.choice([f"b.{key} = a.{key}", f"b.{key} = a.{key} AND b.{number} < a.{number}",
                                    f"b.{number} BETWEEN a.{number} - 1 AND a.{number} * 2"])
            statement = f"SELECT count(*) n, count(b.{key}) m, max(b.{number}) x, min(a.{number}) y " \
                        f"FROM {table.name} a LEFT JOIN {table.name} b ON {condition}"
            [row] = table.cli.rows("sql", table.trace, statement)
            assert tuple(row.values()) == table.database.execute(statement).fetchone(), statement
