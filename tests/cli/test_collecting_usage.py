"""What the collecting verbs refuse before they record anything."""

import os

import pytest

from programs import SOURCE


@pytest.mark.parametrize("options, words", [
    (["-p", "Shop:xyz"], "hexadecimal"), (["-p", "Shop:1:loud"], "Verbose"), (["-p", "Shop:1:2:3"], "“stacks”"),
    (["-p", "Shop:@Stacks=true"], "@ keys"), (["-p", "Shop:@EventIDsToEnable=a"], "numbers"), (["-p", ","], "missing"),
    (["-p", 'Shop:a="b'], "quote"), (["-p", "{00000000-1111-2222-3333-444444444444}"], "by its name"),
    (["-p", "sched:sched_switch:a=b"], "tracepoint"), (["--profile=fast"], "default, events"),
    (["--stop-on=request"], "shell"), (["--stop-on=request>soon"], "200ms"), (["--stop-on=request>nan"], "200ms"),
    (["--stop-on=slow>1s"], "the rules are"), (["--stop-on=activity>1s"], "name"), (["--stop-on=gc:2>1s"], "follow"),
    (["--stop-on=exception~("], "character"), (["--stop-on=event:a >"], "character"),
    (["--duration=0"], "seconds"), (["--duration=-1"], "seconds"), (["--after=1e3"], "seconds"),
    (["--duration=5\n"], "seconds"), ([os.fsdecode(b"--after=\xff")], "seconds"),
    (["--circular-mb=0"], "whole number"), (["--circular-mb=5", "--max-mb=5"], "not both"),
    (["--circular-mb=5", "--repeat=2"], "stop rule"), (["--pid=me"], "--pid"), (["--all"], "one kind"),
    (["--cgroup="], "path"), (["extra"], "too many"), (["--after=3"], "such a rule"),
])
def test_slips_are_named_and_nothing_runs(cli, tmp_path, options, words):
    done = cli.run("collect", "-o", tmp_path / "out.tlark", *options, "--", "touch", tmp_path / "ran", status=2)
    assert words in done.stderr
    assert os.listdir(tmp_path) == ["private"]


@pytest.mark.parametrize("text, words", [
    (b"Name=x", "group"), (b"[Other]", "no [Profile]"), (b"[Profile]\nCommand=rm", "“Command” is not a key"),
    (b"[Profile]\n[Provider]", "[Provider]"), (b"[Profile]\nBase=/etc/passwd", "Base is"),
    (b"\xff\xfe[", "not a valid profile"),
    (b"[Profile]\nSampleMSec=-1", "SampleMSec"), (b"[Profile]\nSwitches=perhaps", "true or false"),
    (b"[Profile]\n[Providers]\nA=Shop:zz", "hexadecimal"), (b"[Profile]\n[StopOn]\nA=soon", "the rules are"),
    (b"[Profile]\n[Providers]\nA=Shop\nA=Cart", "“A” twice"), (b"[Profile]\nDuration[fr]=5", "not a key"),
    (b"[Profile]\n[StopOn]\nA=gc>1s\n[StopOn]\nA=gc>2s", "“A” twice"), (b"[Profile]\nBase=\\q", "Base is"),
    (b"[Profile]\nSampleMSec=0.01", "0.05"), (b"[Profile]\nCircularMB=1.5", "whole number"),
    (b"#" * 70_000, "too large"),
], ids=lambda value: str(value[:30]))
def test_a_faulty_profile_is_refused(cli, tmp_path, text, words):
    (tmp_path / "a.tlprofile").write_bytes(text)
    done = cli.run("collect", "-o", "out.tlark", "--profile=a.tlprofile", "--", "true", cwd=tmp_path, status=1)
    assert "a.tlprofile" in done.stderr and words in done.stderr


def test_a_profile_is_not_read_from_a_pipe_where_it_might_end_early(cli, tmp_path):
    os.mkfifo(tmp_path / "a.tlprofile")
    done = cli.run("collect", "-o", "out.tlark", "--profile=a.tlprofile", "--", "true", cwd=tmp_path, status=1)
    assert "not a regular file" in done.stderr


def test_sessions_that_do_not_exist(cli, tmp_path):
    assert cli.rows("query") == [] and "no sessions" in cli.run("query", "-ets").stdout
    for words in (["stop", "x"], ["query", "x"], ["mark", "x", "y"], ["update", "x", "-p", "Shop"],
                  ["snapshot", "x", "-o", tmp_path / "out.tlark"]):
        assert "no session named “x”" in cli.run(*words, status=1).stderr
    for words in (["stop"], ["stop", "../x"], ["mark", "x"], ["update", "x"], ["snapshot", "x"], ["start", "--serve=x"],
                  ["start", "x", "--", "true"], ["start", "x" * 65, "-o", tmp_path / "out.tlark", "--", "true"]):
        cli.run(*words, status=2)
    assert os.listdir(tmp_path) == ["private"]


def test_a_folder_of_sessions_that_others_can_enter_is_refused(cli):
    del cli.env["XDG_RUNTIME_DIR"]
    folder = f"{cli.env['TMPDIR']}/tracelark-{os.geteuid()}"
    cli.run("query")
    assert os.stat(folder).st_mode & 0o777 == 0o700
    os.chmod(folder, 0o755)
    assert "yours alone" in cli.run("query", status=1).stderr


def test_providers_lists_all_that_the_profiles_use(cli):
    known = {row["name"]: row for row in cli.rows("providers")}
    assert "0x1 GC" in known["Microsoft-Windows-DotNETRuntime"]["keywords"]
    assert cli.rows("query", "providers") == list(known.values())
    for path in (SOURCE / "data/profiles").glob("*.tlprofile"):
        for line in path.read_text().partition("[Providers]")[2].split("\n"):
            name = line.partition("=")[2].split(":")[0]
            # A tracepoint's system is in lower case. Which of those are listed depends on the kernel and on rights.
            assert line[:1] in ("", "#") or name.islower() or name in known
