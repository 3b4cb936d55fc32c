"""A stand-in for `flatpak-spawn --host`, whose host is this machine.

Like the real one, it gives the command the host's environment, and no descriptor that was not forwarded.
"""

import json
import os
import subprocess
import sys
from pathlib import Path


class Host:
    """A program with `sandbox` in its environment takes itself for the Flatpak. `env` is the host's environment."""

    def __init__(self, folder, env, app_id):
        self.folder, self.env = Path(folder), {**env, "PATH": f"{folder}/host:/usr/bin:/bin"}
        for name in ("host", "sandbox"):
            (self.folder / name).mkdir(parents=True)
        self._write_script("sandbox/flatpak-spawn", f'exec {sys.executable} -IS {__file__} {folder} "$@"')
        self.sandbox = {"FLATPAK_ID": app_id, "PATH": f"{folder}/sandbox:{env['PATH']}"}
        self.allow(False)

    def _write_script(self, name, line):
        (self.folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (self.folder / name).chmod(0o755)

    def install(self, line):
        """Gives the host a tracelark-cli that runs this line of shell."""
        self._write_script("host/tracelark-cli", line)

    def allow(self, allowed=True, unshared=()):
        """The `unshared` folders are others on the host than in the sandbox."""
        settings = {"allowed": allowed, "env": self.env, "unshared": list(map(str, unshared))}
        (self.folder / "draft").write_text(json.dumps(settings))
        (self.folder / "draft").replace(self.folder / "settings")

    @property
    def commands(self):
        return (self.folder / "log").read_text()


def main(folder, *words):
    settings = json.loads(Path(folder, "settings").read_text())
    if not settings["allowed"]:
        sys.exit("Portal call failed: org.freedesktop.DBus.Error.ServiceUnknown")
    assert words[0] == "--host"
    words, directory, descriptors = list(words[1:]), os.getcwd(), []
    while words[0].startswith("--"):
        option, value = words.pop(0).split("=", 1)
        if option == "--directory":
            directory = value
        else:
            assert option == "--forward-fd"
            descriptors.append(int(value))
    with open(Path(folder, "log"), "a") as log:
        print(*words, file=log)
    words = [folder if word in settings["unshared"] else word for word in words]
    command = subprocess.Popen(words, cwd=directory, env=settings["env"], pass_fds=descriptors, start_new_session=True)
    for descriptor in descriptors:
        os.close(descriptor)
    sys.exit(command.wait())


if __name__ == "__main__":
    main(*sys.argv[1:])
