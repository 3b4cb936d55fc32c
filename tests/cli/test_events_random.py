"""Random filters, sorts, groups and SQL against a naive evaluation."""

import random
from collections import Counter

import pytest

import random_queries as naive
from programs import Cli

ALL = f"--type=^{naive.PROVIDER}/(Buy|Pay|Move|Tick)$"
TITLES = {"EventName": "Event Name"}
BLOCK_EVENTS = 65536


class Subject:
    def __init__(self, folder, count):
        self.cli, self.path = Cli(folder / "private"), folder / "random.etl"
        self.events = naive.write_random_trace(self.path, count, seed=count)

    def numbers(self, *options):
        hidden = '-"Event Name" -TimeStamp -"Time MSec" -"Process Name"'
        output = self.cli.run("events", self.path, "--format=csv", f"--columns=n {hidden}", *options).stdout
        return [int(line) for line in output.split()[1:]]

    def check_groups(self, events, options, columns, measure):
        rows = self.cli.rows("events", self.path, *options, f"--group-by={','.join(columns)}", f"--measure={measure}")
        expected = naive.group_events(events, columns)
        assert len(rows) == len(expected)
        assert [row["count"] for row in rows] == sorted(map(len, expected.values()), reverse=True)
        for row in rows:
            members = expected.pop(tuple(row[TITLES.get(column, column)] for column in columns))
            assert row["count"] == len(members)
            for name, figure in naive.figures(members, measure).items():
                exact = figure is None or isinstance(figure, (int, float))
                assert row[name] == (figure if exact else pytest.approx(float(figure), rel=1e-12)), (name, row)
            row["members"] = members
        return rows


def numbers_of(events):
    return [event.fields["n"] for event in events]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return Subject(tmp_path_factory.mktemp("small"), 1500)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    subject = Subject(tmp_path_factory.mktemp("large"), 2 * BLOCK_EVENTS + 1000)
    subject.cli.env.update(TRACELARK_SORT_MEMORY="600000", TRACELARK_THREADS="3")
    return subject


def test_filters_and_sorts(small):
    rng, sizes = random.Random(1), set()
    for _ in range(60):
        case, sort = naive.random_filter(rng, small.events), naive.random_sort(rng) if rng.random() < 0.5 else []
        expected = naive.sort_events(list(filter(case.test, small.events)), sort)
        assert small.numbers(*case.options, f"--sort={' '.join(sort)}") == numbers_of(expected), (case.options, sort)
        sizes.add(len(expected))
    assert len(sizes) > 30


def test_sql_agrees_with_the_same_filters(small):
    rng, sizes = random.Random(3), []
    names = {column: f'"{column}"' for column in (*naive.COLUMNS, *naive.VALUES, *naive.NUMBER_FIELDS)}
    while len(sizes) < 40:
        query = naive.random_query(rng, small.events)
        if query.sql is None:
            continue
        tasks = [f"{naive.PROVIDER}/{task}" for task in rng.sample(list(naive.LAYOUTS), 3)]
        start, end = sorted(rng.choice(small.events).time_ms for _ in range(2))
        expected = numbers_of(event for event in small.events
                              if event.name in tasks and start <= event.time_ms <= end and query.test(event))
        statement = (f"SELECT n FROM events WHERE name IN {tuple(tasks)} AND time_ms BETWEEN {float(start)} AND "
                     f"{float(end)} AND {query.sql.format_map(names)} ORDER BY time_ms")
        assert [row["n"] for row in small.cli.rows("sql", small.path, statement)] == expected, statement
        assert small.numbers(*(f"--type=^{task}$" for task in tasks), f"--start={float(start)}", f"--end={float(end)}",
                             f"--where={query.text}") == expected, query.text
        sizes.append(len(expected))
    assert len(set(sizes)) > 15


def test_every_text_pattern(small):
    for pattern in naive.PATTERNS:
        expected = [event for event in small.events if naive.has_text(event, pattern)]
        assert expected and small.numbers(ALL, f"--text={pattern}") == numbers_of(expected), pattern


def test_groups_and_the_queries_that_open_them(small):
    rng = random.Random(2)
    for _ in range(15):
        case = naive.random_filter(rng, small.events)
        layouts = " ".join(layout for task, layout in naive.LAYOUTS.items() if f"/{task}$" in "".join(case.options))
        measure = rng.choice([name for name in ("qty", "price", "big", "n") if f"{name}:" in layouts])
        columns = rng.sample(naive.COLUMNS, rng.randint(1, 2))
        rows = small.check_groups(list(filter(case.test, small.events)), case.options, columns, measure)
        for row in rng.sample(rows, min(len(rows), 2)):
            assert small.numbers(*case.options, f"--where={row['query']}") == numbers_of(row["members"]), row["query"]


def test_filters_across_blocks(large):
    assert large.numbers(ALL) == numbers_of(large.events)
    assert large.numbers(ALL, f"--limit={BLOCK_EVENTS + 5}") == numbers_of(large.events[:BLOCK_EVENTS + 5])
    start, end = large.events[60_000].time_ms, large.events[-500].time_ms
    expected = [event for event in large.events[60_000:-499] if event.get("note") == "Zoë Müller" and event.tid != 1301]
    assert large.numbers(f"--start={float(start)}", f"--end={float(end)}", "--text=müller",
                         "--where=note Exists && ThreadID != 1,301") == numbers_of(expected)


def test_a_sort_that_spills(large):
    expected = numbers_of(naive.sort_events(large.events, ["who", "-big"]))
    assert large.numbers(ALL, "--sort=who,-big") == expected
    assert large.numbers(ALL, "--sort=who,big:desc", "--limit=30000") == expected[:30000]


def test_groups_that_spill(large):
    large.check_groups(large.events, [ALL], ["tier"], "big")
    ticks = [event for event in large.events if event.name == "Rand/Tick"]
    rows = large.cli.rows("events", large.path, "--type=Rand/Tick", "--group-by=n", "--sort=-n")
    assert [(row["n"], row["count"]) for row in rows] == [(n, 1) for n in reversed(numbers_of(ticks))]


def test_histogram_across_blocks(large):
    rows = large.cli.rows("events", large.path, ALL, "--histogram", "--buckets=16", "--start=1", "--end=16000.999999")
    expected = [Counter(event.name for event in large.events[at:at + 8000]) for at in range(0, 128_000, 8000)]
    assert [row["by_type"] for row in rows] == expected
    assert [(row["start_ms"], row["count"]) for row in rows] == [(1 + 1000 * i, 8000) for i in range(16)]
