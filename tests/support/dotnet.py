"""Builds and runs the .NET programs of tests/workloads.

DOTNET_ROOT names the SDK of .NET 10, and DOTNET8_ROOT that of 8.

    with WebApp() as web:
        web.get("/fast")
        web.load(["/cpu", "/lock?ms=200"] * 10)

    with Flood(10_000, rate=5_000) as flood:    # starts to write once a session has enabled Demo-Flood
        flood.wait_done()

Each has a TMPDIR of its own, where its diagnostics socket is. Keywords of both: `env` adds variables, `prefix` goes
before the command (such as unshare), `user` is a uid to run as, and `version` is that of .NET.
"""

import fcntl
import functools
import hashlib
import http.client
import json
import os
import select
import shutil
import subprocess
import tempfile
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import SOURCE

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracelark-build"
ROOT = Path(os.environ.get("DOTNET_ROOT") or CACHE / "dotnet/lib/dotnet")
ROOTS = {10: ROOT, 8: Path(os.environ.get("DOTNET8_ROOT") or CACHE / "dotnet8/lib/dotnet")}
DOTNET = ROOT / "dotnet"
PATIENCE = 120
ROUND = ["/fast", "/slow"] * 5 + ["/fast", "/cpu", "/fail"]


@functools.cache
def build(name, version=10):
    """The path of NAME.dll. It is built once for each content of its sources, whoever asks at the same time."""
    sources = sorted(path for path in (SOURCE / "tests/workloads" / name).iterdir() if path.is_file())
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    built = CACHE / "workloads" / f"{name}-net{version}-{digest}"
    built.parent.mkdir(parents=True, exist_ok=True)
    with open(built.with_name(f"{name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.is_dir():
            with tempfile.TemporaryDirectory(dir=built.parent) as work, tempfile.TemporaryDirectory() as home:
                for path in sources:
                    Path(work, path.name).write_bytes(path.read_bytes().replace(b">net10.0<", b">net%d.0<" % version))
                # An installation may have several SDKs, and the newest would have to download this version's packs.
                sdk = {"sdk": {"version": f"{version}.0.100", "rollForward": "latestFeature"}}
                Path(work, "global.json").write_text(json.dumps(sdk))
                env = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "DOTNET_ROOT": str(ROOTS[version]),
                       "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1", "DOTNET_EnableDiagnostics": "0",
                       "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
                       "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1"}
                done = subprocess.run([ROOTS[version] / "dotnet", "build", "--disable-build-servers", "-c", "Release",
                                       "-o", "out"], cwd=work, env=env, capture_output=True, text=True,
                                      timeout=900)
                assert done.returncode == 0, done.stdout + done.stderr
                Path(work, "out").rename(built)
    return built / f"{name}.dll"


def command(name, *args, version=10):
    """The command line of a workload, for `collect -- COMMAND`."""
    return [str(ROOTS[version] / "dotnet"), str(build(name, version)), *map(str, args)]


def within_memory(folder, limit_mb):
    """A prefix under which a collector finds every process limited to that much memory, by cgroups of version 2."""
    folder.mkdir()
    (folder / "memory.max").write_text(f"{limit_mb << 20}\n")
    return ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /sys/fs/cgroup && exec "$@"', folder]


class Workload:
    """A running program that has printed its "ready" line. `pid` is that of the process started."""

    def __init__(self, name, *args, env=None, prefix=(), user=None, version=10):
        line = command(name, *args, version=version)
        # Not under pytest's folders: the path of a socket has at most 107 bytes.
        self.folder = tempfile.TemporaryDirectory(prefix="net-")
        self.tmpdir = Path(self.folder.name)
        if user is not None:
            line = self._as_user(user, line)
        self.env = {"PATH": os.environ["PATH"], "HOME": self.folder.name, "TMPDIR": self.folder.name, **(env or {})}
        self.process = subprocess.Popen([*map(str, prefix), *line], env=self.env, cwd=self.tmpdir, bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid
        try:
            self.ready = self.read_line("ready")
        except BaseException:
            self.close()
            raise

    def _as_user(self, user, line):
        """The SDK and the program may be in root's home, so a mount namespace shows them in the user's folder."""
        os.chown(self.tmpdir, user, user)
        sdk, program, dll = self.tmpdir / "sdk", self.tmpdir / "program", Path(line[1])
        sdk.mkdir()
        shutil.copytree(dll.parent, program)
        return ["unshare", "-m", "sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"', "sh",
                ROOT.parents[1], sdk, "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups",
                sdk / DOTNET.relative_to(ROOT.parents[1]), program / dll.name, *line[2:]]

    def read_line(self, first_word):
        """The other words of the next line that it prints."""
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], f"timed out waiting for {first_word!r}"
        words = self.process.stdout.readline().decode().split()
        assert words[:1] == [first_word], words
        return words[1:]

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()
        self.folder.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


class WebApp(Workload):
    """Its routes are in tests/workloads/webapp/Program.cs."""

    def __init__(self, **options):
        super().__init__("webapp", **options)
        self.port = int(self.ready[1])

    def get(self, path):
        """The status of one request."""
        return self.load([path], clients=1)[0][1]

    def load(self, paths, clients=4):
        """Shares the requests among keep-alive connections. Returns (path, status) of each, in no particular order."""
        waiting = deque(paths)

        def client(_):
            connection, seen = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE), []
            while True:
                try:
                    path = waiting.popleft()
                except IndexError:
                    connection.close()
                    return seen
                connection.request("GET", path)
                reply = connection.getresponse()
                reply.read()
                seen.append((path, reply.status))

        with ThreadPoolExecutor(clients) as pool:
            return [each for part in pool.map(client, range(clients)) for each in part]


class Flood(Workload):
    """Writes `count` Demo-Flood events, at most `rate` a second, and then stays alive."""

    def __init__(self, count, rate=0, **options):
        super().__init__("flood", "emit", count, rate, "--wait", **options)

    def wait_done(self):
        """Returns how many seconds the writing took."""
        return float(self.read_line("done")[3])
