"""Scores verdicts against faults whose cause is known.

Only requests that the client saw as slow are judged. Each URL carries ?n=, which joins the client's time to the trace.
A request that was mostly queued before its handler is judged only where starvation is the planted fault.

right   `cause` is one of the case's, and the verdict or `culprit` names what an engineer on call would look for
vague   it is true but no answer: the cause is `await` or `unexplained`, or the name is missing
wrong   it gives another cause, or `culprit` is innocent code

A case is right if four fifths of its requests are, and wrong if more than a fifth are.
"""

import json
import re
from collections import Counter
from typing import NamedTuple

SLOW_MS = 120


class Case(NamedTuple):
    phase: str  # the trace is PHASE.tlark, and the client's times are in PHASE.json
    path: str  # this and the rest are regular expressions
    causes: str
    names: str = ""


def judge(case, request, innocent):
    culprit = request["culprit"] or ""
    if re.search(innocent, culprit) and not re.search(innocent, case.names):
        return "wrong"
    if re.fullmatch(case.causes, request["cause"]):
        return "right" if re.search(case.names, f"{request['verdict']} {culprit}") else "vague"
    return "vague" if request["cause"] in ("await", "unexplained") else "wrong"


def list_slow_requests(cli, folder, phase):
    client_ms = {row["n"]: row["client_ms"] for row in json.loads((folder / f"{phase}.json").read_text())}
    requests = cli.rows("requests", folder / f"{phase}.tlark")
    numbered = ((re.search(r"[?&]n=(\d+)", request["url"] or ""), request) for request in requests)
    timed = (request | {"client_ms": client_ms.get(int(n[1]), 0)} for n, request in numbered if n)
    return [request for request in timed if request["client_ms"] >= SLOW_MS]


def met_the_fault(case, request):
    in_handler = request["seen_ms"] >= max(SLOW_MS, request["client_ms"] / 2)
    return bool(re.fullmatch(case.path, request["path"] or "")) and (in_handler or "thread_pool" in case.causes)


def score(cli, folder, cases, innocent):
    """Prints a line for each case, and returns how many were right, vague, wrong and untried."""
    slow = {phase: list_slow_requests(cli, folder, phase) for phase in {case.phase for case in cases}}
    totals = Counter()
    for case in cases:
        judged = [(judge(case, r, innocent), r) for r in slow[case.phase] if met_the_fault(case, r)]
        counts = Counter(mark for mark, _ in judged)
        if not judged:
            result = "untried"
        elif counts["wrong"] > len(judged) / 5:
            result = "wrong"
        else:
            result = "right" if counts["right"] >= len(judged) * 4 / 5 else "vague"
        totals[result] += 1
        example = next((f"{r['cause']}: {r['verdict']}" for mark, r in judged if mark == result), "")
        print(f"{result:8}{case.path:26}{counts['right']:4} of {len(judged):<4} {example[:150]}")
    return totals
