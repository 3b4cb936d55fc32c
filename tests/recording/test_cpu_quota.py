"""A cgroup's CPU quota and throttling are recorded, from the files of either version."""

import subprocess

import pytest

import sessions

# For each version: the cgroup's folder under the mount, its limits, and cpu.stat before and after 70 ms of throttling.
VERSIONS = {
    1: ("cpu", {"cpu.cfs_quota_us": "20000\n", "cpu.cfs_period_us": "50000\n"},
        "nr_periods 9\nnr_throttled 5\nthrottled_time 1000000\n",
        "nr_periods 12\nnr_throttled 7\nthrottled_time 71000000\n"),
    2: (".", {"cpu.max": "20000 50000\n"},
        "nr_periods 9\nnr_throttled 5\nthrottled_usec 1000\n", "nr_periods 12\nnr_throttled 7\nthrottled_usec 71000\n"),
}
MOUNT = 'mount --bind "$0/mount" /sys/fs/cgroup && mount --bind "$0/cgroup" "/proc/$1/cgroup" && shift && exec "$@"'


@pytest.mark.parametrize("version", VERSIONS)
def test_the_growth_of_the_counters_is_recorded(cli, tmp_path, version):
    name, limits, before, after = VERSIONS[version]
    folder, out = tmp_path / "mount" / name / "pod", tmp_path / "out.tlark"
    folder.mkdir(parents=True)
    for file, text in (limits | {"cpu.stat": before}).items():
        (folder / file).write_text(text)
    (tmp_path / "cgroup").write_text("3:cpu,cpuacct:/pod/app\n" if version == 1 else "0::/pod/app\n")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target, sessions.collecting(
            cli, "-o", out, "--pid", target.pid, "--profile=gc",
            prefix=["unshare", "-m", "sh", "-c", MOUNT, tmp_path, str(target.pid)]) as collector:
        sessions.wait_for(lambda: "proc/CpuQuota" in cli.run("types", out).stdout)
        (folder / "next").write_text(after)
        (folder / "next").rename(folder / "cpu.stat")
        collector.terminate()
        sessions.finish(collector)
    readings = sessions.fields(cli, out, "proc/CpuQuota")
    assert [(each["throttled_periods"], each["throttled_ns"]) for each in readings] == [(0, 0), (2, 70_000_000)]
    assert {(each["quota_ns"], each["period_ns"]) for each in readings} == {(20_000_000, 50_000_000)}
