"""Fuzzes each parser with libFuzzer under ASan and UBSan, one at a time on each core.

    fuzz.py [--seconds 600] [--jobs N] [TARGET...]

The seconds are CPU time, so a busy machine does not shorten a run. It needs clang's runtime (libclang-rt-dev) and a
plain build in build/. Inputs and logs stay in build-fuzz/runs. Once a finding is fixed, put its input in
regressions/TARGET, where the tests replay it.
"""

import argparse
import hashlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import programs  # noqa: E402
import seeds  # noqa: E402

BUILD = programs.SOURCE / "build-fuzz"
RUNS = BUILD / "runs"

# An empty GArray has no data, and clang reports adding 0 to that, which is harmless. So reports on pointer arithmetic
# do not end a run, and the log is searched for all the others.
FLAGS = "-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -fsanitize-recover=pointer-overflow -Wno-unused-variable"
REPORT = re.compile("runtime error: (?!applying zero offset to null)")


def build():
    if not (BUILD / "build.ninja").exists():
        subprocess.run(["meson", "setup", BUILD, "-Dgui=false", "-Doptimization=1", "-Db_sanitize=address,undefined",
                        "-Db_lundef=false", f"-Dc_args={FLAGS}"],
                       cwd=programs.SOURCE, env={"CC": "clang", **os.environ}, check=True)
    subprocess.run(["ninja", "-C", BUILD, "tests/fuzz/fuzzer", "tests/fuzz/replay"], check=True)
    return subprocess.run([BUILD / "tests/fuzz/replay"], capture_output=True, text=True, check=True).stdout.split()


def sow(targets):
    for target in targets:
        (RUNS / target / "inputs").mkdir(parents=True, exist_ok=True)
    if all(any((RUNS / target / "inputs").iterdir()) for target in targets):
        return
    with tempfile.TemporaryDirectory() as scratch:
        for target, data in seeds.gather(Path(scratch)):
            if target in targets:
                (RUNS / target / "inputs" / hashlib.sha1(data).hexdigest()).write_bytes(data)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(target, seconds):
    """Prints a line about the run, and returns whether it found nothing."""
    folder, used = RUNS / target, 0
    with tempfile.TemporaryDirectory() as scratch, open(folder / "log", "w") as log:
        env = {**programs.private_environment(scratch), "TRACELARK_FUZZ": target, "TRACELARK_THREADS": "1",
               "UBSAN_OPTIONS": "print_stacktrace=1"}
        with subprocess.Popen([BUILD / "tests/fuzz/fuzzer", folder / "inputs", f"-artifact_prefix={folder}/",
                               f"-max_len={seeds.LARGEST}", "-timeout=60", "-rss_limit_mb=2048", "-malloc_limit_mb=512",
                               "-print_final_stats=1"], env=env, stderr=log) as child:
            while child.poll() is None and (used := cpu_seconds(child.pid)) < seconds:
                time.sleep(1)
            child.send_signal(signal.SIGUSR1)
    text = (folder / "log").read_text(errors="replace")
    runs, edges = (re.findall(pattern, text) or ["0"] for pattern in (r"executed_units: (\d+)", r" cov: (\d+)"))
    clean = child.returncode == 0 and not REPORT.search(text)
    outcome = "nothing found" if clean else f"FINDING: see {folder}/log"
    print(f"{target:<10} {used:5.0f} s {int(runs[-1]):>12,} inputs {int(edges[-1]):>7,} edges  {outcome}", flush=True)
    return clean


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("targets", nargs="*")
    options = parser.parse_args()
    known = build()
    targets = options.targets or known
    if set(targets) - set(known):
        parser.error(f"the targets are {', '.join(known)}")
    sow(targets)
    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if all(list(pool.map(lambda target: fuzz(target, options.seconds), targets))) else 1


if __name__ == "__main__":
    sys.exit(main())
