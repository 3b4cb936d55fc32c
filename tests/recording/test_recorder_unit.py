"""The example unit. systemd checks its text; its command is run here by hand, on a cgroup of the test's."""

import os
import shlex
import shutil
import subprocess

from programs import CLI, SOURCE
from puppet import Puppet
from sessions import wait_for

UNIT = SOURCE / "data/tracelark-recorder@.service"


def read_words(key):
    line = next(line for line in UNIT.read_text().splitlines() if line.startswith(key + "="))
    return shlex.split(line.split("=", 1)[1].replace("%i", "shop").replace("%%", "%").replace("$$", "$"))


def test_systemd_accepts_it(tmp_path):
    shutil.copy(UNIT, tmp_path)
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", tmp_path / "tracelark-recorder@shop.service"],
                          capture_output=True, text=True)
    assert done.returncode == 0 and "tracelark" not in done.stderr, done.stderr


def test_it_records_the_service_until_it_is_stopped(cli, cgroup, tmp_path):
    command = [word.replace("/system.slice/shop.service", str(cgroup)) for word in read_words("ExecStart")]
    assert f"--cgroup={cgroup} " in command[-1]
    env = {**cli.env, **dict(word.split("=", 1) for word in read_words("Environment")),
           "STATE_DIRECTORY": str(tmp_path), "PATH": f"{CLI.parent}:{cli.env['PATH']}"}
    with Puppet() as service:
        (cgroup / "cgroup.procs").write_text(str(service.pid))
        with subprocess.Popen(command, env=env) as recorder:
            try:
                status = wait_for(lambda: cli.rows("query"))[0]
                service.send("spin(0.1)")
                service.receive()
            finally:
                recorder.terminate()
    assert recorder.returncode == 0 and status["circular"]
    [trace] = tmp_path.glob("shop-*.tlark")
    assert cli.info(trace)["complete"]
    assert {row["pid"] for row in cli.rows("events", trace, "--type=cpu-clock")} == {service.pid}


def test_a_start_removes_the_oldest_files_of_its_service_beyond_the_bound(tmp_path):
    names = ["shop-20260101-000000.tlark", "shop-20260102-000000.tlark", "shop-20260102-000000.2.tlark",
             "shop-20260103-000000.tlark"]
    others = ["shop-api-20250101-000000.tlark", "shop-2-20250101-000000.tlark", "shop-kept.tlark"]
    for age, name in enumerate(others + names):
        with open(tmp_path / name, "w") as file:
            file.truncate(250_000_000)
        os.utime(tmp_path / name, (age, age))
    env = {**os.environ, **dict(word.split("=", 1) for word in read_words("Environment")),
           "STATE_DIRECTORY": str(tmp_path)}
    subprocess.run(read_words("ExecStartPre"), env=env, check=True)
    assert set(os.listdir(tmp_path)) == set(others + names[2:])
