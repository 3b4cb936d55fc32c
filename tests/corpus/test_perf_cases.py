"""Real perf recordings whose samples have uneven periods or undeclared bytes."""

from programs import SHARED


def test_event_header_data_of_user_events_is_found(cli):
    events = cli.rows("events", SHARED / "cases/public/user-events.perf.data", "--text=CScalars")
    assert events and all(event["name"].startswith("user_events/") for event in events)
