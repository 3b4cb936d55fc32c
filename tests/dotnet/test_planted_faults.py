"""A short form of tests/workloads/faults/run.py: the shop's waits get the right verdicts."""

import sys

from programs import SOURCE
from sessions import wait_for

sys.path.insert(0, str(SOURCE / "tests/workloads/faults"))

import run  # noqa: E402
import shop  # noqa: E402
from traffic import Job  # noqa: E402
from verdicts import judge, list_slow_requests, met_the_fault  # noqa: E402

ALONE = ["/delay", "/redis/async", "/middleware", "/fanout/mixed", "/retry", "/redis/sync"]
STEPS = [[*[Job([path]) for path in ALONE], Job(["/upload"], upload_pauses=shop.UPLOAD)],
         [Job(["/lock/holder"], pause=0), Job(["/lock/waiter"], pause=0.1)]]
CASES = [case for case in shop.CASES if case.phase != "rule" and case.path in [*ALONE, "/upload", "/lock/waiter"]]
# On a busy machine these may truly outweigh the planted fault.
CAUSES_OF_LOAD = {"cpu_wait", "thread_pool", "cpu", "jit", "gc"}


def test_each_planted_wait_is_named(cli, tmp_path):
    untried = set(CASES)

    def record_and_judge():
        run.record_phase(processes, tmp_path, "short", STEPS)
        for request in list_slow_requests(cli, tmp_path, "short"):
            for case in CASES:
                if met_the_fault(case, request) and request["cause"] not in CAUSES_OF_LOAD:
                    assert judge(case, request, shop.INNOCENT) == "right", (case, request["verdict"])
                    untried.discard(case)
        return not untried

    with shop.running() as processes:
        run.send(processes[0], STEPS)
        wait_for(record_and_judge, "a request that meets each fault")
