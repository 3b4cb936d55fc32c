"""Records an app with planted faults under the profile web, and scores the verdicts. It needs root.

    run.py shop|depot FOLDER [--phase=NAME]... [--dotnet=8] [--user=UID] [--score-only]

Run it on an idle machine: on a busy one, cpu_wait is the true cause. It fails if a verdict is wrong.
"""

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "support"))

import depot  # noqa: E402
import shop  # noqa: E402
from collector import Collector  # noqa: E402
from programs import Cli  # noqa: E402
from traffic import Client  # noqa: E402
from verdicts import score  # noqa: E402

APPS = {"shop": shop, "depot": depot}
RULE = ["--stop-on", "request>100ms", "--after", 1]


@contextlib.contextmanager
def throttled(pid):
    """Gives the process a fifth of one processor, in a cgroup of its own."""
    version_1 = Path("/sys/fs/cgroup/cpu")
    root = version_1 if version_1.is_dir() else version_1.parent
    cgroup = root / f"tracelark-test-{os.getpid()}"
    cgroup.mkdir()
    try:
        # With a high weight it is the quota that holds the process back, and not other programs.
        quota, weight = ("cpu.cfs_quota_us", "cpu.shares") if root == version_1 else ("cpu.max", "cpu.weight")
        (cgroup / quota).write_text("20000")
        (cgroup / weight).write_text("10000")
        (cgroup / "cgroup.procs").write_text(str(pid))
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            (root / "cgroup.procs").write_text(str(pid))
        cgroup.rmdir()


def send(process, steps):
    """Returns the client's times."""
    client = Client(int(process.ready[1]))
    for jobs in steps:
        client.run(*jobs)
    return client.rows


def record_phase(processes, folder, phase, steps, user=None):
    """Writes PHASE.tlark and PHASE.json."""
    options = [f"--pid={process.pid}" for process in processes] + (RULE if phase == "rule" else [])
    with throttled(processes[0].pid) if phase == "quota" else contextlib.nullcontext(), Collector(user) as collector:
        with collector.recording("--profile=web", "--no-password", *options):
            (folder / f"{phase}.json").write_text(json.dumps(send(processes[0], steps)))
        shutil.move(collector.trace, folder / f"{phase}.tlark")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("app", choices=APPS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--phase", action="append", help="default: all")
    parser.add_argument("--dotnet", type=int, default=10)
    parser.add_argument("--user", type=int, help="run the app and the collector with this uid")
    parser.add_argument("--score-only", action="store_true", help="of what an earlier run left in the folder")
    options = parser.parse_args()
    app = APPS[options.app]
    phases = options.phase or list(app.PHASES)

    if not options.score_only:
        options.folder.mkdir(parents=True, exist_ok=True)
        with app.running(version=options.dotnet, user=options.user) as processes:
            send(processes[0], app.WARM_UP)
            for phase in phases:
                record_phase(processes, options.folder, phase, app.PHASES[phase], options.user)
    with tempfile.TemporaryDirectory() as private:
        cases = [case for case in app.CASES if case.phase in phases]
        totals = score(Cli(Path(private)), options.folder, cases, app.INNOCENT)
    print(", ".join(f"{totals[result]} {result}" for result in ("right", "vague", "wrong", "untried")))
    return totals["wrong"] > 0


if __name__ == "__main__":
    sys.exit(main())
