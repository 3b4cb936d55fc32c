"""A .NET program that writes 200,000 events a second must lose none. Also prints the collector's cost.

    bench_dotnet.py [SECONDS [RATE]]      20 and 200,000 unless given
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import dotnet  # noqa: E402
import programs  # noqa: E402


def measure(folder, seconds, rate, profile, provider):
    cli, path, wanted = programs.Cli(folder), folder / "flood.tlark", seconds * rate
    with dotnet.Flood(wanted, rate) as flood, subprocess.Popen(
            [programs.CLI, "collect", "-o", path, "--overwrite", f"--pid={flood.pid}", f"--profile={profile}", "-p",
             provider], env=cli.env, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as collector:
        dotnet.PATIENCE += seconds
        took = flood.wait_done()
        asked = time.monotonic()
        collector.send_signal(signal.SIGINT)
        usage = os.wait4(collector.pid, 0)[2]
        stopping = time.monotonic() - asked
    count = int(cli.run("events", path, "--type=Demo-Flood", "--count").stdout)
    lost = cli.info(path)["lost"]
    print(f"{profile}, {provider}: {count:,} of {wanted:,} events at {wanted / took:,.0f} a second, {lost} lost; "
          f"collector {usage.ru_utime + usage.ru_stime:.2f} s of CPU and {usage.ru_maxrss / 1024:.0f} MiB; "
          f"stop {stopping:.2f} s; {path.stat().st_size / 1e6:.1f} MB")
    return count == wanted and lost == 0


def main(seconds=20, rate=200_000):
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(Path(folder), seconds, rate, *choice)
                   for choice in (("events", "Demo-Flood"), ("default", "Demo-Flood:*:5:stacks"))]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
