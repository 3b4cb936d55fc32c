"""The sample traces show what they should, and tell nothing of the machine that made them."""

import re
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest

from programs import SOURCE

SAMPLE = SOURCE / "data/sample/sample.tlark"
LEAK = SOURCE / "data/sample/leak.tlark"
APPS = {SAMPLE: "webapp", LEAK: "leaks"}
MADE_UP = ("/srv/shop/", "/srv/runtime/", "/usr/lib/x86_64-linux-gnu/", "/memfd:")
KERNEL_TEXT = range(0xffffffff81000000, 0xffffffff83000000)


def query(sample, sql):
    with closing(sqlite3.connect(f"{sample.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(sql).fetchall()


def unpack(sample, *tables):
    frames = b"".join(data for table in tables for data, in query(sample, f"SELECT data FROM {table}"))
    return subprocess.run(["zstd", "-dc"], input=frames, capture_output=True, check=True).stdout


@pytest.fixture(scope="module", params=APPS, ids=APPS.get)
def sample(request):
    return request.param


@pytest.fixture(scope="module")
def text(sample):
    """All that it holds, the blobs unpacked, with UTF-16 made narrow."""
    tables = [name for name, in query(sample, "SELECT name FROM sqlite_schema")]
    values = [value for table in tables for row in query(sample, f"SELECT * FROM {table}") for value in row]
    blobs = unpack(sample, "columns", "stacks", "modules", "symbols")
    wide = [found[::2] for found in re.findall(rb"(?:[ -~]\0){4,}", blobs)]
    return "\n".join([*(value for value in values if isinstance(value, str)),
                      *(each.decode("latin-1") for each in [blobs, *wide])])


def test_it_is_small_and_has_a_slow_request_with_a_cause(cli):
    assert SAMPLE.stat().st_size < 600_000
    info = cli.info(SAMPLE)
    assert info["complete"] and info["lost"] == 0
    slowest = max(cli.rows("requests", SAMPLE), key=lambda request: request["duration_ms"])
    assert slowest["url"] == "/slow?ms=2000" and "Lookup" in slowest["verdict"]
    assert "Work.CountPrimes" in cli.rows("stacks", SAMPLE)[0]["name"]
    assert cli.rows("gc", SAMPLE) and any(thread["blocked_ms"] for thread in cli.rows("threads", SAMPLE))


def test_it_shows_a_blame_chain(cli):
    requests = {request["path"]: request for request in cli.rows("requests", SAMPLE)}
    assert requests["/catalog"]["blocked_by"] == requests["/catalog/refresh"]["id"]
    assert "GET /catalog/refresh" in requests["/catalog"]["verdict"]


def test_the_other_has_a_leak(cli):
    assert LEAK.stat().st_size < 700_000
    [finding] = cli.rows("findings", LEAK, "--where=severity == problem")
    assert finding["summary"].startswith("Order grew by 4,000 objects")
    assert finding["summary"].endswith("Entries keeps them alive. Most are allocated in Cart.Add, under POST /cart.")


def test_every_path_is_made_up(sample, text):
    paths = set(re.findall(r"/(?:srv|usr|root|home|tmp|var|opt|run|mnt|work|etc)/[!-~]*", text))
    assert f"/srv/shop/{APPS[sample]}.dll" in paths
    assert not [path for path in paths if not path.startswith(MADE_UP)]
    assert not re.findall(r"\b(?:HOME|PATH|USER|TMPDIR|DOTNET_\w+)=|\.cache", text)


def test_it_holds_one_process_of_a_made_up_machine(sample):
    assert query(sample, "SELECT machine FROM sources") == [("shop",)]
    assert query(sample, "SELECT value FROM facts WHERE name = 'Operating System'") == [("Linux",)]
    assert query(sample, "SELECT name FROM processes WHERE id > 0") == [(APPS[sample],)]
    names = {name for name, in query(sample, "SELECT name FROM threads WHERE name NOT NULL")}
    assert names and not [name for name in names if not name.startswith((".NET ", "Kestrel ", "dotnet"))]
    assert query(sample, "SELECT count(*) FROM threads WHERE id > 0 AND (process != 1 OR tid > 200)") == [(0,)]
    assert query(sample, "PRAGMA freelist_count") == [(0,)]


def test_no_event_names_a_waker_and_the_kernel_is_at_its_default_address(cli, sample):
    assert not [row["name"] for row in cli.rows("types", sample) if row["provider"] == "sched"]
    stacks, addresses, offset = unpack(sample, "stacks"), set(), 0
    while offset < len(stacks):
        count, = struct.unpack_from("<H", stacks, offset)
        addresses.update(struct.unpack_from(f"<{count}Q", stacks, offset + 2))
        offset += 2 + 8 * count
    kernel = [address for address in addresses if address >> 48 == 0xffff]
    assert kernel and not [hex(address) for address in kernel if address not in KERNEL_TEXT]
