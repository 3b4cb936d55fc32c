"""tracelark-fleet on a real Spark. build-aux/check-fleet runs this, and names Spark's environment in TRACELARK_SPARK.

Starting Spark takes most of the time, so each test that does so asks one large question.
"""

import csv
import io
import json
import os
import random
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from full_scene import write_full_traces
from perfmon_writer import write_server_csv
from programs import CLI, SOURCE
from shop_scene import write_shop
from span_scenes import write_service

SPARK = Path(os.environ["TRACELARK_SPARK"])

# Tasks start only when both executors are there, so each executor is given some.
TWO_EXECUTORS = ["--master", "local-cluster[2,1,1024]", "--conf", "spark.cores.max=2",
                 "--conf", "spark.scheduler.minRegisteredResourcesRatio=1",
                 "--conf", "spark.scheduler.maxRegisteredResourcesWaitingTime=600s",
                 "--conf", "spark.sql.shuffle.partitions=2"]


class Fleet:
    """Runs the program in `folder`. Each call of tracelark-cli notes Spark's folder for its executor and its words."""

    def __init__(self, cli, folder):
        self.folder, self.log = folder, folder / "calls"
        wrapper = folder / "bin/tracelark-cli"
        wrapper.parent.mkdir()
        wrapper.write_text(f'#!/bin/sh\nprintf "%s\\n" "$PWD $*" >> {shlex.quote(str(self.log))}\n'
                           f'exec {shlex.quote(str(CLI))} "$@"\n')
        wrapper.chmod(0o755)

        # An executor's folder is under SPARK_HOME, so that is a folder of the test's own.
        home = folder / "spark"
        home.mkdir()
        for part in "bin", "jars", "python":
            (home / part).symlink_to(next(SPARK.glob(f"lib/python*/site-packages/pyspark/{part}")))
        self.env = cli.env | {
            "PATH": f"{wrapper.parent}:{SPARK / 'bin'}:{cli.env['PATH']}", "JAVA_HOME": str(SPARK / "lib/jvm"),
            "SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_DIRS": cli.env["TMPDIR"],
            "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}  # these halve the time to start

    def run(self, *args, status=0):
        done = subprocess.run([SOURCE / "src/fleet/tracelark-fleet", *args], cwd=self.folder, env=self.env,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=900)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def list_calls(self):
        return [line.split(" sql ", 1) for line in self.log.read_text().splitlines() if " sql " in line]


@pytest.fixture
def fleet(cli, tmp_path):
    return Fleet(cli, tmp_path)


@pytest.fixture
def traces(tmp_path):
    """The names of the traces that open. One of them is cut short, and one more cannot be opened."""
    for folder in "web1", "o'brien":
        (tmp_path / "traces" / folder).mkdir(parents=True)
    whole = write_shop(tmp_path / "traces/web1/shop.etl").read_bytes()
    write_full_traces(tmp_path / "traces/o'brien", '=é",')[2].unlink()
    service = write_service(tmp_path / "traces/o'brien/full.nettrace", random.Random(1))
    service.write_bytes(service.read_bytes()[:-1])
    write_server_csv(tmp_path / "traces/web1/counters.csv")
    (tmp_path / "traces/web1/broken.etl").write_bytes(random.Random(2).randbytes(len(whole)))
    return [f"traces/{name}"
            for name in ("o'brien/full.etl", "o'brien/full.nettrace", "web1/shop.etl", "web1/counters.csv")]


def freeze(row):
    """Spark's to_json() leaves nulls out."""
    return frozenset((key, value) for key, value in row.items() if value is not None)


def test_two_executors_give_what_sql_gives_for_each_file(cli, fleet, traces, tmp_path):
    tables = ["events", "requests", "request_steps", "spans", "counters"]
    totals = "SELECT method, count(*) AS n, max(duration_ms) AS longest FROM requests GROUP BY method"
    query = " UNION ALL ".join([*(f"SELECT '{table}' AS part, to_json(struct(*)) AS row FROM {table}"
                                  for table in tables), f"SELECT '=totals', to_json(struct(*)) FROM ({totals})"])
    done = fleet.run(*TWO_EXECUTORS, "traces/**", query)

    expected = Counter()
    for table in tables:
        rows = [row | {"source_file": row.get("file"), "file": trace}
                for trace in traces for row in cli.rows("sql", tmp_path / trace, f"SELECT * FROM {table}")]
        assert rows
        expected.update((table, freeze(row)) for row in rows)
    parts = [row for trace in traces for row in cli.rows("sql", tmp_path / trace, totals)]
    expected["'=totals", freeze({"method": "GET", "n": sum(part["n"] for part in parts),
                                 "longest": max(part["longest"] for part in parts)})] = 1
    printed = csv.DictReader(io.StringIO(done.stdout, newline=""))
    assert Counter((row["part"], freeze(json.loads(row["row"]))) for row in printed) == expected

    assert done.stderr.count("tracelark-fleet: traces/web1/broken.etl: left out: ") == 1
    assert "tracelark-fleet: traces/o'brien/full.nettrace: warning: " in done.stderr
    assert "The answer lacks 1 of 5 traces." in done.stderr
    assert {Path(folder).name for folder, _ in fleet.list_calls()} == {"0", "1"}


def test_a_local_job_writes_typed_parquet_and_reads_only_what_it_needs(cli, fleet, traces, tmp_path):
    query = ("SELECT {}url, status, r.duration_ms, count(*) AS events FROM requests r JOIN request_steps s "
             "ON {}s.request = r.id GROUP BY {}url, status, r.duration_ms, r.id")
    done = fleet.run("traces/*/*", "traces/web1/shop.etl", "--parquet", "out",
                     query.format("r.file, ", "s.file = r.file AND ", "r.file, "))
    assert done.stdout == "" and "broken.etl: left out: " in done.stderr

    read = ("import json, pyarrow.parquet; table = pyarrow.parquet.read_table('out');"
            "print(json.dumps([[str(kind) for kind in table.schema.types], table.to_pylist()]))")
    types, rows = json.loads(subprocess.check_output([SPARK / "bin/python", "-c", read], cwd=tmp_path))
    assert types == ["string", "string", "int64", "double", "int64"]
    assert len(rows) > 60 and Counter(map(freeze, rows)) == Counter(
        freeze(row | {"file": trace}) for trace in traces
        for row in cli.rows("sql", tmp_path / trace, query.format("", "", "")))
    calls = [words for _, words in fleet.list_calls()]
    assert len(calls) == 2 * 5 and not any("verdict" in words or 'FROM "events"' in words for words in calls)


def test_slips_are_told_before_spark_starts(fleet, traces):
    assert fleet.run("none/*", "SELECT 1", status=1).stderr == "tracelark-fleet: No file matches none/*\n"
    assert "KEY=VALUE" in fleet.run("traces/*/*", "SELECT 1", "--conf", "x", status=2).stderr
