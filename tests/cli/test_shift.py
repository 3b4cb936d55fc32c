"""--shift moves one file on the time axis, and calls between machines suggest by how much."""

import re
import shlex
import zipfile

import pytest

from span_scenes import write_two_services


@pytest.fixture
def files(tmp_path):
    return write_two_services(tmp_path, 250)


def first_starts(cli, *args):
    """Of /order and of /stock, as times and as dates."""
    rows = cli.rows("requests", *args)
    return [next((row["start_ms"], row["time_utc"][17:23]) for row in rows if row["path"] == path)
            for path in ("/order", "/stock")]


def test_a_file_moves_with_its_dates(cli, files):
    assert first_starts(cli, *files) == [(1100, "01.100"), (1357, "01.357")]
    assert first_starts(cli, *files, f"--shift={files[1]}=+0.5") == [(1100, "01.100"), (1357.5, "01.357")]
    # Times count from the start of the earliest file.
    assert first_starts(cli, *files, "--shift=back.nettrace=-250") == [(1350, "01.100"), (1357, "01.107")]
    assert first_starts(cli, *files, "--shift=back.nettrace=50", "--shift=front.nettrace=300") == [
        (1350, "01.400"), (1357, "01.407")]
    assert first_starts(cli, *files) == [(1100, "01.100"), (1357, "01.357")]


def test_members_archives_and_saved_shifts(cli, files, tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as both:
        for path in files:
            both.write(path, path.name)
    aligned = [(1350, "01.100"), (1357, "01.107")]
    assert first_starts(cli, tmp_path / "both.zip", "--shift=back.nettrace=-250") == aligned
    cli.run("save", *files, "--shift=back.nettrace=-250", "-o", tmp_path / "saved.tlark")
    assert first_starts(cli, tmp_path / "saved.tlark") == aligned

    archives = [tmp_path / folder / "trace.tlark" for folder in ("web", "api")]
    for path, archive in zip(files, archives):
        archive.parent.mkdir()
        cli.run("save", path, "-o", archive)
    assert "--shift='api/trace.tlark=-250'" in cli.run("requests", *archives).stderr
    assert first_starts(cli, *archives, "--shift=api/trace.tlark=-250") == aligned
    assert "several files" in cli.run("info", *archives, "--shift=trace.tlark=1", status=2).stderr

    renamed = archives[1].rename(tmp_path / "download")
    assert "--shift=download=-250" in cli.run("requests", archives[0], renamed).stderr.replace("'", "")


@pytest.mark.parametrize("skew, given", [(250, []), (-900, []), (250, ["--shift=back.nettrace=-100"])])
def test_the_suggested_shift_ends_the_warning(cli, tmp_path, skew, given):
    files = write_two_services(tmp_path, skew)
    suggested = shlex.split(re.search(r"--shift=\S+", cli.run("requests", *files, *given).stderr)[0])
    assert suggested == [f"--shift=back.nettrace={-skew}"]
    assert "clock" not in cli.run("requests", *files, *suggested).stderr


def test_clocks_that_fit_the_calls_get_no_suggestion(cli, tmp_path):
    assert "clock" not in cli.run("requests", *write_two_services(tmp_path, 1.5)).stderr


@pytest.mark.parametrize("shifts, words", [
    (["back.nettrace"], "milliseconds"), (["back.nettrace=soon"], "milliseconds"), (["back.nettrace=nan"], "milli"),
    (["back.nettrace=1e30"], "milliseconds"), (["ack.nettrace=1"], "none of the files"),
    (["back.nettrace=1", "back.nettrace=2"], "twice")])
def test_a_wrong_shift_is_refused(cli, files, shifts, words):
    assert words in cli.run("info", *files, *[f"--shift={each}" for each in shifts], status=2).stderr
