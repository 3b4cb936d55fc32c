"""Seeded property checks for saved selections, on any trace.

    check_slices(cli, trace, folder, seed)     a saved slice, and a slice of that, answer as the same range does
    check_overlaps(cli, trace, folder, seed)   a trace opened with a part of itself answers as it does alone
"""

import json
import random

QUESTIONS = [
    ["events"],
    ["events", "--type=Stop", "--columns=DURATION_MSEC ActivityInfo"],
    ["types"],
    ["threads"],
    ["processes"],
    ["gc"],
    ["gc", "--group-by=process"],
    ["stacks"],
    ["stacks", "--kind=thread-time", "--by-activity"],
    ["sql", "SELECT count(*), min(time_ms), max(time_ms), (SELECT sum(cpu_ms) FROM threads) FROM events"],
]

# The rest of a request's row is about the part that the slice sees, or compares it with the slice's other requests.
REQUEST_KEYS = "url", "method", "status", "start_ms", "duration_ms"


def ask(cli, question, files, *options):
    """The rows, or None if the trace has nothing for the verb."""
    verb, *rest = question
    done = cli.run(verb, *files, *rest, *options, "--format=jsonl", status=(0, 1))
    return [json.loads(line) for line in done.stdout.split("\n") if line] if done.returncode == 0 else None


def list_requests(cli, files, *options):
    return [[row[key] for key in REQUEST_KEYS] for row in ask(cli, ["requests"], files, *options) or []]


def choose_range(rng, start, end, longest):
    first, last = sorted(round(rng.uniform(start, end), 3) for _ in range(2))
    return first, round(min(last, first + longest), 3)


def find_event_times(cli, trace):
    (row,) = cli.rows("sql", trace, "SELECT min(time_ms) AS first, max(time_ms) AS last FROM events")
    return row["first"], row["last"]


def save_slice(cli, trace, start, end, path, *options):
    cli.run("save", trace, f"--start={start}", f"--end={end}", *options, "-o", path, "--overwrite", "--keep-secrets")
    return path


def check_slices(cli, trace, folder, seed, longest=1000):
    rng = random.Random(seed)
    parent, (start, end) = trace, find_event_times(cli, trace)
    for name in "slice.tlark", "slice-of-slice.tlark":
        start, end = choose_range(rng, start, end, longest)
        times = f"--start={start}", f"--end={end}"
        parent = save_slice(cli, parent, start, end, folder / name)
        for question in QUESTIONS:
            assert ask(cli, question, [parent]) == ask(cli, question, [trace], *times), (name, question, times)
        assert list_requests(cli, [parent]) == list_requests(cli, [trace], *times), (name, times)


def check_overlaps(cli, trace, folder, seed, longest=1000):
    rng = random.Random(seed)
    start, end = choose_range(rng, *find_event_times(cli, trace), longest)
    times = f"--start={start}", f"--end={end}"
    part = save_slice(cli, trace, start, end, folder / "part.tlark")
    together = rng.sample([trace, part], 2)
    alone, info = cli.info(trace), cli.info(*together)
    for key in "events", "processes", "threads", "sources", "lost", "covered_ms", "warnings":
        assert info[key] == alone[key], (key, times)
    assert any("counted once" in note for note in info["notes"])
    for question in ["events"], ["threads"], ["requests"]:
        assert ask(cli, question, together, *times) == ask(cli, question, [trace], *times), (question, times)

    # Neither of these holds the other, and together they are the part again.
    early, late = sorted(round(rng.uniform(start, end), 3) for _ in range(2))
    pieces = rng.sample([save_slice(cli, trace, start, late, folder / "first.tlark"),
                         save_slice(cli, trace, early, end, folder / "second.tlark")], 2)
    for question in QUESTIONS:
        assert ask(cli, question, pieces) == ask(cli, question, [part]), (question, times, early, late)
    assert list_requests(cli, pieces) == list_requests(cli, [part]), (times, early, late)
