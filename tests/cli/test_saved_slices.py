"""A saved selection answers as the same selection of the whole trace does, and holds nothing that was excluded."""

import pytest

import nettrace_writer
import same_answers
from etl_writer import write_shop_trace
from programs import SOURCE
from timeline_scene import write_busy_shop

GOLDEN = SOURCE / "tests/golden/format-1"
COLLECTION = GOLDEN / "collection.tlark"


@pytest.fixture(params=["collection", "switches", "nettrace"])
def trace(request, tmp_path):
    if request.param == "switches":
        write_busy_shop(tmp_path / "busy.etl", 300)
        return tmp_path / "busy.etl"
    if request.param == "nettrace":
        nettrace_writer.write_shop_trace(tmp_path / "shop.nettrace")
        return tmp_path / "shop.nettrace"
    return COLLECTION


def test_a_slice_answers_as_its_range(cli, tmp_path, trace):
    same_answers.check_slices(cli, trace, tmp_path, seed=1)


def test_a_part_adds_nothing_to_its_trace(cli, tmp_path, trace):
    same_answers.check_overlaps(cli, trace, tmp_path, seed=2)


def test_a_thread_has_only_the_time_of_the_slice(cli, tmp_path):
    saved = same_answers.save_slice(cli, COLLECTION, 3000, 3100, tmp_path / "slice.tlark")
    (thread,) = [row for row in cli.rows("threads", saved) if row["tid"] == 17]
    assert thread["cpu_ms"] == pytest.approx(71.738, abs=0.001)

    info = cli.info(saved)
    assert (info["kept_start_ms"], info["kept_end_ms"], info["covered_ms"]) == (3000, 3100, 100)
    assert info["selected_by"] == ["time"] and info["events"] == len(cli.rows("events", saved)) == 510
    assert info["context_events"] > 0 and any("outside the saved time range" in note for note in info["notes"])


def test_a_request_that_spans_the_slice_is_marked(cli, tmp_path):
    (slow,) = cli.rows("requests", COLLECTION, "--sort=-duration_ms", "--limit=1")
    start = round(slow["start_ms"]) + 500
    saved = same_answers.save_slice(cli, COLLECTION, start, start + 100, tmp_path / "slice.tlark")
    (seen,) = cli.rows("requests", saved, "--sort=-duration_ms", "--limit=1")
    assert slow["duration_ms"] > 2000
    assert (seen["url"], seen["duration_ms"], seen["missing"]) == (slow["url"], slow["duration_ms"], "both")


def test_requests_say_that_a_selection_by_type_lacks_events(cli, tmp_path):
    cli.run("save", COLLECTION, "--type=Hosting", "-o", tmp_path / "types.tlark")
    done = cli.run("requests", tmp_path / "types.tlark", "--sort=-duration_ms", "--limit=1", "--format=jsonl")
    assert "selection" in done.stdout and "--profile" not in done.stdout + done.stderr


@pytest.mark.parametrize("option", ["--process=billing", "--type=Payment", "--text=approved"])
def test_context_passes_the_other_filters(cli, tmp_path, option):
    write_shop_trace(tmp_path / "shop.etl")
    plain = same_answers.save_slice(cli, tmp_path / "shop.etl", 51.5, 101.5, tmp_path / "plain.tlark")
    narrow = same_answers.save_slice(cli, tmp_path / "shop.etl", 51.5, 101.5, tmp_path / "narrow.tlark", option)
    assert cli.info(plain)["context_events"] >= 2, "an order is open at each edge"
    assert cli.info(narrow)["context_events"] == 0 and b"warehouse" not in narrow.read_bytes()


def test_a_format_1_selection_covers_only_the_time_of_its_events(cli):
    info, events = cli.info(GOLDEN / "selection.tlark"), cli.rows("events", GOLDEN / "selection.tlark")
    assert info["selected_by"] == ["unknown"]
    assert (info["kept_start_ms"], info["kept_end_ms"]) == (events[0]["time_ms"], events[-1]["time_ms"])


def test_a_format_1_wrapped_file_covers_what_it_kept(cli):
    info = cli.info(GOLDEN / "wrapped.tlark")
    assert info["covered_ms"] == info["duration_ms"] - info["complete_from_ms"] == pytest.approx(300, abs=1)
