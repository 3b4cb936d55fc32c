"""Stacks of the web app, collected while it runs: kernel samples and switches, with the runtime's names."""


def collect(cli, webapp, path, profile, paths):
    cli.env["TMPDIR"] = str(webapp.tmpdir)
    webapp.load(["/cpu", "/block?ms=1"])
    cli.run("start", "stacks", "-o", path, "--pid", webapp.pid, f"--profile={profile}")
    try:
        webapp.load(paths, clients=1)
    finally:
        cli.run("stop", "stacks")
    return path


def test_cpu_stacks_have_the_hot_method_on_top(cli, webapp, tmp_path):
    trace = collect(cli, webapp, tmp_path / "cpu.tlark", "default", ["/cpu?limit=1000000"] * 8)
    top = cli.rows("stacks", trace, "--limit=1")[0]
    assert top["name"].startswith("webapp!Work.CountPrimes(") and top["exclusive_percent"] > 30
    callers = cli.rows("stacks", trace, "--callers=CountPrimes", "--depth=50")
    assert any(row["name"].startswith("Microsoft.AspNetCore.") for row in callers)


def test_thread_time_gives_the_blocked_request_its_second(cli, webapp, tmp_path):
    trace = collect(cli, webapp, tmp_path / "block.tlark", "full", ["/block"])
    found = cli.rows("stacks", trace, "--kind=thread-time", "--include=^webapp!Work.Block(")
    rows = {row["name"]: row for row in found}
    assert 950 < rows["BLOCKED_TIME"]["exclusive_ms"] < 1500
    assert rows["BLOCKED_TIME"]["exclusive_ms"] > 10 * rows.get("CPU_TIME", {"exclusive_ms": 0})["exclusive_ms"]
