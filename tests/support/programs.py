"""Where the programs under test are, and how tests run the command line."""

import json
import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRACELARK_BUILD", SOURCE / "build")).resolve()
CLI = BUILD / "src/cli/tracelark-cli"
SHARED = SOURCE.parent / "shared"
SANITIZER_EXIT = 99
SANITIZED = CLI.exists() and b"__asan_init" in CLI.read_bytes()


def private_environment(root):
    """An environment that shares no folder with the user or another test."""
    env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TZ": "UTC", "G_DEBUG": "fatal-criticals"}
    env["ASAN_OPTIONS"] = f"exitcode={SANITIZER_EXIT}"
    env["UBSAN_OPTIONS"] = f"exitcode={SANITIZER_EXIT}:halt_on_error=1:print_stacktrace=1"
    env["LSAN_OPTIONS"] = f"suppressions={SOURCE / 'tests/support/library-leaks.txt'}:print_suppressions=0"
    env["G_SLICE"] = "always-malloc"
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"):
        folder = Path(root) / name.lower()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        env[name] = str(folder)
    return env


class Cli:
    def __init__(self, root, program=CLI):
        self.env, self.program = private_environment(root), program

    def run(self, *args, status=0, stdin=None, timeout=120, **options):
        """Runs it and checks the exit code against `status`, a number or a tuple. Output must be valid UTF-8."""
        done = subprocess.run([self.program, *map(str, args)], env=self.env, input=stdin or b"", capture_output=True,
                              timeout=timeout, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.stderr
        return done

    def rows(self, *args, **options):
        """The JSON lines of a reading verb."""
        return [json.loads(line) for line in self.run(*args, "--format=jsonl", **options).stdout.split("\n") if line]

    def info(self, *args):
        return self.rows("info", *args)[0]
