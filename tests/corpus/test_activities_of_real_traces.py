from programs import SHARED

WEB = SHARED / "corpus/nettrace/webapp-net10.nettrace"


def test_slow_lookups_and_their_own_events(cli):
    slow = cli.rows("events", WEB, "--type", "Demo-Shop/Lookup/Stop", "--where", "DURATION_MSEC > 1500")
    assert [row["fields"]["call"] for row in slow] == [50, 100, 150, 200]
    for stop in slow:
        call = stop["fields"]["call"]
        start, = cli.rows("events", WEB, "--type=Lookup/Start", f"--where=call == {call}")
        own = cli.rows("events", WEB, f"--activity={stop['activity']}@{start['time_ms']}")
        assert [(row["name"], row["fields"]) for row in own if row["provider"] == "Demo-Shop"] == [
            ("Demo-Shop/Lookup/Start", {"call": call, "key": f"key-{call}"}),
            ("Demo-Shop/CacheMiss", {"key": f"key-{call}"}),
            ("Demo-Shop/Lookup/Stop", {"call": call})]
        assert not [row for row in own if "AspNetCore" in row["provider"]]


def test_every_request_has_its_duration(cli):
    def durations(name, trace):
        statement = f"SELECT count(DURATION_MSEC) AS n FROM events WHERE name REGEXP '{name}'"
        return cli.rows("sql", trace, statement)[0]["n"]

    assert durations("Hosting/Request/Stop", WEB) == 520
    assert durations("GENERAL_REQUEST_END", SHARED / "corpus/etl/iis-freb2.etl") == 5
    assert durations("FastSend|SendComplete", SHARED / "corpus/etl/HTTP_Server.etl") == 291
