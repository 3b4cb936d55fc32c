"""Records the trace that Open Sample Trace shows, or with `leak` the manual's trace of a leak. It needs root, the .NET
SDK and a built command line.

    sudo /usr/bin/python3 tests/workloads/record_sample.py [leak]

The web app runs in namespaces of its own, so its host name, process ids and paths are made up. The collector may not
mount tracefs, which leaves out every thread that wakes the app, and the kernel must be at its default address (boot
with nokaslr). The kernel's version is then removed. tests/cli/test_sample.py checks the outcome.
On a busy machine, put `chrt -r 1` before the command, or the requests will mostly wait for a processor.
"""

import fcntl
import http.client
import os
import shutil
import signal
import socket
import sqlite3
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import dotnet  # noqa: E402
from programs import CLI, SOURCE  # noqa: E402

IS_LEAK = sys.argv[1:] == ["leak"]
SAMPLE = SOURCE / "data/sample" / ("leak.tlark" if IS_LEAK else "sample.tlark")
WORKLOAD = "leaks" if IS_LEAK else "webapp"
USER = 61000
PORT = 8080
NOTE = 9  # TL_FAULT_NOTE
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
USUAL = ["/fast", "/slow", "/fast", "/cpu?limit=60000"]
# For each client: when it asks, in seconds, and for what.
CLIENTS = [
    [(0.1 + 0.1 * i, USUAL[i % 4]) for i in range(32)],
    [(0.5, "/slow?ms=2000"), (2.8, "/fail")],
    [(0.3, "/cpu?limit=2000000"), (1.3, "/catalog/refresh?ms=450"), (2.0, "/call?ms=250"), (2.6, "/gc?ms=250")],
    [(1.4, "/catalog")],
]
WARM_UP = [*USUAL, "/fail", "/catalog/refresh?ms=1", "/catalog", "/call?ms=1", "/slow?ms=1", "/gc?ms=1"]
OPTIONS = ["--profile=web", "-p", "Demo-Shop"]
if IS_LEAK:
    CLIENTS = [[(0.25 * i, path) for i in range(20)] for path in ("/cart?n=200", "/churn?n=500")]
    WARM_UP = ["/cart?n=1", "/churn?n=1"]
    OPTIONS = ["--profile=heap"]


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


def ask(script: list[tuple[float, str]]) -> None:
    start = time.monotonic()
    connection = http.client.HTTPConnection("127.0.0.1", PORT)
    for when, path in script:
        time.sleep(max(0, start + when - time.monotonic()))
        connection.request("POST" if IS_LEAK else "GET", path)
        connection.getresponse().read()


def start(*command: object, rights: str = "-all") -> subprocess.Popen[str]:
    """Starts a program as the user, with these capabilities, and waits for its first line."""
    line = ["/usr/bin/setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups", f"--inh-caps={rights}",
            f"--ambient-caps={rights}", *map(str, command)]
    process = subprocess.Popen(line, cwd="/srv/shop",
                               env={"HOME": "/srv/shop", "TMPDIR": "/srv/shop", "TZ": "UTC",
                                    "DOTNET_TieredCompilation": "0"}, text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert process.stdout
    for line in process.stdout:
        print(line, end="")
        if line.startswith("ready") or "Ctrl+C stops" in line:
            return process
    sys.exit(f"{command[0]} did not start")


def record() -> Path:
    socket.sethostname("shop")
    program = dotnet.build(WORKLOAD).parent
    run("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/srv")
    shutil.copytree(program, "/srv/shop")
    os.chown("/srv/shop", USER, USER)
    shutil.copy(CLI, "/srv")
    # Two folders up, for the libraries that an SDK from conda-forge keeps beside itself.
    Path("/srv/runtime").mkdir()
    run("mount", "--bind", dotnet.ROOT.parents[1], "/srv/runtime")
    host = "/srv/runtime" / dotnet.DOTNET.relative_to(dotnet.ROOT.parents[1])
    app = start(host, f"/srv/shop/{WORKLOAD}.dll", PORT)
    ask([(0, path) for path in WARM_UP])
    time.sleep(2)
    trace = Path("/srv/shop", SAMPLE.name)
    collector = start("/srv/tracelark-cli", "collect", "-o", trace, "--pid", app.pid, *OPTIONS, "--no-password",
                      rights="+perfmon,+syslog")
    with ThreadPoolExecutor(len(CLIENTS)) as pool:
        list(pool.map(ask, CLIENTS))
    time.sleep(0.1)
    collector.send_signal(signal.SIGINT)
    print(collector.communicate()[0], end="")
    app.kill()
    return trace


def clean(trace: Path) -> None:
    database = sqlite3.connect(trace, isolation_level=None)
    database.execute("UPDATE facts SET value = 'Linux' WHERE name = 'Operating System'")
    database.execute("UPDATE faults SET kind = ?, detail = ?, phrase = NULL WHERE detail LIKE 'Wakers are missing%'",
                     [NOTE, "This sample leaves out wakers, so a woken thread that waits to run counts as blocked."])
    database.execute("VACUUM")
    database.close()


if __name__ == "__main__":
    if os.getpid() != 1:
        if "ffffffff81000000 T _text\n" not in Path("/proc/kallsyms").read_text():
            sys.exit("The trace would tell where this kernel is loaded. Run this as root, and boot with nokaslr.")
        dotnet.build(WORKLOAD)
        os.execvp("unshare", ["unshare", "--uts", "--pid", "--mount", "--net", "--fork", "--kill-child", "--mount-proc",
                              sys.executable, *sys.argv])
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    recorded = record()
    clean(recorded)
    shutil.copyfile(recorded, SAMPLE)
