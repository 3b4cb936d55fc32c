"""Properties that the times of threads and processes have on any range of any trace."""

import random

STATES = ("cpu_ms", "ready_ms", "blocked_ms", "unknown_ms")
THREAD_KEYS = (*STATES, "cpu_basis", "waker_tid")
PROCESS_KEYS = (*STATES, "cpu_basis", "average_cpus", "duration_ms", "covered_ms")


def random_ranges(cli, files, count, seed):
    """Ranges of ms within the trace, from a thousandth of it to most of it."""
    length, chance = cli.info(*files)["duration_ms"], random.Random(seed)
    widths = [length * 10 ** -chance.uniform(0.1, 3) for _ in range(count)]
    return [(round(start := chance.uniform(0, length - width), 4), round(start + width, 4)) for width in widths]


def figures(cli, verb, keys, *arguments):
    return {(row["pid"], row.get("tid"), row["start_ms"]): {key: row[key] for key in keys}
            for row in cli.rows(verb, *arguments)}


def check_states_fit(threads, covered_ms):
    """A sample stands for the time before it, which may reach out of the range, so estimates are not checked."""
    for thread, row in threads.items():
        times = [row[state] or 0 for state in STATES]
        if row["cpu_basis"] == "switches":
            assert min(times) >= 0 and sum(times) <= covered_ms + 1e-6, (thread, row)


def check_slice(cli, files, start, end, folder):
    """The states of a range fit into it, and a saved slice has the same figures. Returns the threads' CPU time."""
    bounds, saved = (f"--start={start}", f"--end={end}"), folder / f"{start}-{end}.tlark"
    cli.run("save", *files, *bounds, "-o", saved)
    threads = figures(cli, "threads", THREAD_KEYS, *files, *bounds)
    check_states_fit(threads, end - start)
    assert figures(cli, "threads", THREAD_KEYS, saved) == threads, bounds
    processes = figures(cli, "processes", PROCESS_KEYS, *files, *bounds)
    assert figures(cli, "processes", PROCESS_KEYS, saved) == processes, bounds
    return sum(row["cpu_ms"] or 0 for row in threads.values())
