"""What a request waited for, on generated traces with the events of tasks."""

import struct
from contextlib import contextmanager

import pytest

from etl_writer import EtlWriter
from nettrace_writer import NettraceWriter
from request_scenes import GENERAL, Iis, context
from task_scenes import CLIENT, SOCKET_THREAD, TIMER_THREAD, AsyncApp

REDIS = "10.0.0.2:6379"
PIPELINE = "Microsoft.AspNetCore.Mvc.Infrastructure.ResourceInvoker.Next", "Shop.Auth.InvokeAsync"


@pytest.fixture
def scene(tmp_path, cli):
    @contextmanager
    def write():
        with NettraceWriter(write.path, version=6) as out:
            app = AsyncApp(out)
            app.work(10)
            yield app
            app.rundown()
        write.rows = cli.rows("requests", write.path)
        for row in write.rows:
            assert sum(row["split_ms"].values()) == pytest.approx(row["seen_ms"], abs=1e-6)
    write.path = tmp_path / "app.nettrace"
    return write


def shares(row):
    return {cause: round(ms) for cause, ms in row["split_ms"].items() if ms >= 0.5}


def start_call(app, number, path):
    app.emit("call", "http", "stock", 80, path, id=(app.id, number), parent=app.id)
    request, app.id = app.id, (app.id, number)
    task = app.method("System.Net.Http.HttpClient.SendAsync")
    app.id = request
    return task


def test_a_timer_names_the_apps_method(scene):
    with scene() as app:
        app.begin(1, "/a")
        chain = app.suspend(app.delay(300), "Shop.Stock.Wait", "Shop.Orders.Get", *PIPELINE)
        app.fire(310, chain[0])
        app.finish(1, chain)
    [row] = scene.rows
    assert (shares(row), row["culprit"]) == ({"timer": 300}, "Shop.Stock.Wait")
    assert row["verdict"] == "300 of 300 ms awaiting a timer, in Shop.Stock.Wait, called from Shop.Orders.Get."
    assert row["stack"][:2] == ["Shop.Stock.Wait", "Shop.Orders.Get"]


@pytest.mark.parametrize("methods", [PIPELINE, PIPELINE[1:]])
def test_a_middleware_that_awaits_the_next_is_no_culprit(scene, methods):
    with scene() as app:
        app.begin(1, "/a")
        chain = app.suspend(app.delay(300), *methods)
        app.fire(310, chain[0])
        app.finish(1, chain)
    assert (scene.rows[0]["cause"], scene.rows[0]["culprit"]) == ("timer", None)


def test_only_the_slower_branch_of_when_all_is_blamed(scene, cli):
    with scene() as app:
        app.begin(1, "/a")
        call, redis = start_call(app, 1, "/stock"), app.method("Shop.Redis.Get")
        chain = app.suspend(app.task("Task.WhenAll"), "Shop.Orders.Get")
        app.receive(260, "10.0.0.3:80")
        with app.running(call, (1, 1)):
            app.emit("answer", 200)
            app.emit("complete", call)
        app.receive(410, REDIS)
        with app.running(redis, 1):
            app.emit("complete", redis)
            app.finish(1, chain)
    [row] = scene.rows
    assert shares(row) == {"network": 400} and f"a reply from {REDIS}, in Shop.Redis.Get" in row["verdict"]
    steps = cli.rows("requests", scene.path, "--waterfall")
    assert [(step["depth"], step["name"], step["critical"]) for step in steps] == [
        (0, "Shop.Orders.Get", True), (1, "HTTP", False), (1, "Shop.Redis.Get", True), (2, "Network", True)]


@pytest.mark.parametrize("combinator", ["Task.WhenAny", None])
def test_the_loser_of_when_any_and_a_forgotten_call_are_not_blamed(scene, combinator):
    with scene() as app:
        app.begin(1, "/a")
        call, delay = start_call(app, 1, "/audit"), app.delay(300)
        chain = app.suspend(app.task(combinator) if combinator else delay, "Shop.Orders.Get")
        if not combinator:
            app.receive(290, "10.0.0.3:80")
            with app.running(call, (1, 1)):
                app.emit("answer", 200)
        app.fire(310, delay)
        app.finish(1, chain)
    assert shares(scene.rows[0]) == {"timer": 300}


def test_a_semaphore_names_the_request_that_released_it(scene):
    with scene() as app:
        app.begin(1, "/holder")
        holder = app.suspend(app.delay(200), "Shop.Pool.Use")
        app.work(20, tid=102)
        app.begin(2, "/waiter")
        waiter = app.suspend(999, "Shop.Pool.Rent")
        app.fire(210, holder[0])
        with app.running(holder[1], 1, after=holder[0]):
            item = app.enqueue()
            app.finish(1, holder[1:])
        app.dequeue(item, 240)
        app.finish(2, waiter)
    row = scene.rows[1]
    assert (shares(row), row["blocked_by"]) == ({"queue": 190, "thread_pool": 30}, 1)
    assert "in Shop.Pool.Rent; the wait was ended by GET /holder in Shop.Pool.Use" in row["verdict"]


@pytest.mark.parametrize("peer, method, words", [
    (f"{CLIENT}:5001", "System.IO.Pipelines.PipeReader.CopyToAsync", "to send the request"),
    ("", "Microsoft.AspNetCore.Server.Kestrel.TimingPipeFlusher.TimeFlushAsync", "to read the response")])
def test_a_slow_client(scene, peer, method, words):
    with scene() as app:
        app.begin(1, "/a")
        chain = app.suspend(None, method, "Shop.Files.Copy")
        app.receive(510, peer)
        with app.running(998):
            item = app.enqueue()
        app.dequeue(item)
        app.resume(1, chain)
    assert shares(scene.rows[0]) == {"client": 500} and f"{words}, in Shop.Files.Copy" in scene.rows[0]["verdict"]


@pytest.mark.parametrize("connects, cause", [(False, "connection_wait"), (True, "outgoing_call")])
def test_a_wait_for_a_pooled_connection_is_not_one_for_a_new_connection(scene, connects, cause):
    with scene() as app:
        http = "System.Net.Http"
        app.types["left"] = app.out.event_type(http, 6, "RequestLeftQueue", "timeOnQueueMilliseconds:f64")
        app.types["connected"] = app.out.event_type(http, 4, "ConnectionEstablished")
        app.begin(1, "/a")
        chain = app.suspend(start_call(app, 1, "/stock"), "Shop.Orders.Get")
        app.receive(310, "10.0.0.3:80")
        with app.running(chain[0], (1, 1)):
            if connects:
                app.emit("connected")
            app.emit("left", 300.0)
        app.receive(360, "10.0.0.3:80")
        with app.running(chain[0], (1, 1)):
            app.emit("answer", 200)
            app.finish(1, chain)
    assert scene.rows[0]["cause"] == cause and "stock:80" in scene.rows[0]["verdict"]


def test_a_starved_pool_names_the_route_that_held_its_threads(scene):
    with scene() as app:
        app.begin(1, "/culprit")
        price = app.method("Shop.Prices.Load", app.delay(900))
        app.emit("wait", price, 1, 0)
        item = app.enqueue(100, SOCKET_THREAD)
        app.now = 1000
        app.emit("waited", price)
        app.emit("stop")
        app.dequeue(item)
        app.emit("read", f"{CLIENT}:5002", 800_000_000)
        app.begin(2, "/ping")
        app.emit("stop")
    culprit, ping = scene.rows
    assert (culprit["cause"], culprit["culprit"]) == ("blocked", "Shop.Prices.Load")
    assert (ping["cause"], round(ping["queued_ms"]), ping["blocked_by"]) == ("thread_pool", 800, 1)
    assert ping["duration_ms"] < 1 and "held by GET /culprit, which was blocked on a task" in ping["verdict"]


def test_a_late_timer_is_the_pools_fault(scene):
    with scene() as app:
        app.begin(1, "/a")
        chain = app.suspend(app.delay(5), "Shop.Orders.Get")
        app.dequeue(app.enqueue(12, TIMER_THREAD), 515)
        app.emit("fire", chain[0], 1)
        app.finish(1, chain)
    assert shares(scene.rows[0]) == {"timer": 5, "thread_pool": 500}


def test_a_lock_names_its_holder(scene):
    with scene() as app:
        app.begin(1, "/holder")
        app.emit("call", "http", "stock", 80, "/all", id=(1, 1), parent=1)
        app.work(20, tid=102)
        app.begin(2, "/waiter")
        where = {"tid": 102, "activity": app.activity(2)}
        app.out.runtime_event(21, 81, struct.pack("<BHQQQ", 0, 0, 1, 1, 101), version=2, **where)
        app.now = 320
        app.emit("answer", 200, id=(1, 1), tid=101)
        app.emit("stop", id=1, tid=101)
        app.out.runtime_event(321, 91, struct.pack("<BHd", 0, 0, 3e8), version=1, **where)
        app.now = 321
        app.emit("stop")
    assert scene.rows[1]["blocked_by"] == 1
    assert "the lock was held by GET /holder, which was waiting for http://stock:80/all" in scene.rows[1]["verdict"]


def test_a_lock_is_not_given_the_time_of_another_wait(scene):
    with scene() as app:
        app.begin(1, "/a")
        where = {"tid": 101, "activity": app.activity(1)}
        app.out.runtime_event(11, 81, struct.pack("<BHQQQ", 0, 0, 1, 1, 0), version=2, **where)
        app.out.runtime_event(211, 91, struct.pack("<BHd", 0, 0, 2e8), version=1, **where)
        app.out.runtime_event(212, 301, struct.pack("<BQH", 0, 1, 0), **where)
        app.out.runtime_event(312, 302, struct.pack("<H", 0), **where)
        app.now = 312
        app.emit("stop")
    assert scene.rows[0]["verdict"] == "200 of 302 ms blocked on a lock; another 100 ms in other waits."


@pytest.mark.parametrize("second, verdict", [
    ("Shop.Stock.Wait", "300 of 300 ms awaiting 2 timers, in Shop.Stock.Wait, called from Shop.Orders.Get."),
    ("Shop.Mail.Wait",
     "300 of 300 ms awaiting 2 timers, for 200 ms of that in Shop.Stock.Wait, called from Shop.Orders.Get.")])
def test_a_method_is_not_given_the_timers_of_another(scene, second, verdict):
    with scene() as app:
        app.begin(1, "/a")
        delay, first, outer, server = app.suspend(app.delay(200), "Shop.Stock.Wait", "Shop.Orders.Get")
        app.fire(210, delay)
        with app.running(first, 1, after=delay), app.running(outer, 1, after=first):
            delay = app.delay(100)
            inner = app.method(second, delay)
            app.emit("wait", inner, 2, outer)
        app.fire(310, delay)
        app.finish(1, [delay, inner, outer, server])
    assert scene.rows[0]["verdict"] == verdict


def test_a_peer_is_not_given_the_time_of_another(scene):
    with scene() as app:
        app.begin(1, "/a")
        chain = app.suspend(None, "Shop.Redis.Get")
        app.receive(210, REDIS)
        with app.running(chain[0], 1):
            pass
        app.receive(310, "10.0.0.4:11211")
        app.resume(1, chain)
    assert scene.rows[0]["verdict"] == (
        f"200 of 300 ms awaiting a reply from {REDIS}, in Shop.Redis.Get; another 100 ms waiting for 10.0.0.4:11211.")


@pytest.mark.parametrize("fault", ["lost events", "no enqueue"])
def test_an_await_whose_end_is_not_certain_has_no_kind(scene, fault):
    with scene() as app:
        app.begin(1, "/a")
        chain = app.suspend(app.delay(300), "Shop.Orders.Get")
        if fault == "lost events":
            app.out.lose(3, 101)
            app.work(310)
        else:
            app.dequeue(997, 310)
        app.emit("fire", chain[0], 1)
        app.finish(1, chain)
    assert (scene.rows[0]["cause"], scene.rows[0]["culprit"]) == ("await", "Shop.Orders.Get")


def test_a_request_without_an_end_is_still_in_its_await(scene):
    with scene() as app:
        app.begin(1, "/a")
        app.suspend(app.delay(9000), "Shop.Orders.Get")
        app.work(5010)
    assert [scene.rows[0][key] for key in ("missing", "cause", "culprit")] == ["end", "timer", "Shop.Orders.Get"]


def test_compilation(scene):
    with scene() as app:
        app.begin(1, "/a")
        for at in (20, 120):
            where = {"tid": 101, "activity": app.activity(1)}
            app.out.runtime_event(at, 145, struct.pack("<QQII", at ^ 0xABC, 1, 1, 9) + bytes(8), version=1, **where)
            app.out.method(at + 90, at, 16, "Shop.Cart", "Add", rundown=False, **where)
        app.now = 220
        app.emit("stop")
    assert scene.rows[0]["verdict"].startswith("180 of 210 ms in the JIT compilation of 2 methods")


def test_iis_waits_for_its_client(cli, tmp_path):
    with EtlWriter(tmp_path / "iis.etl") as etl:
        web = Iis(etl)
        web.start(10, 1, "/a")
        for at, opcode, payload in ((20, 35, b""), (420, 36, bytes(8))):
            etl.classic(at, GENERAL, opcode, context(1).bytes_le + payload, version=1, pid=100, tid=101)
        web.end(430, 1)
    [row] = cli.rows("requests", tmp_path / "iis.etl")
    assert row["cause"] == "client" and "400 of 420 ms waiting for its client to read the response" in row["verdict"]


@pytest.mark.parametrize("throttled_ms, split", [(80, {"cpu": 40, "throttled": 80}), (0, {"cpu": 40, "cpu_wait": 80})])
def test_a_wait_for_a_cpu_is_throttling_if_the_cgroup_counted_it(cli, tmp_path, throttled_ms, split):
    with EtlWriter(tmp_path / "quota.etl") as etl:
        web = Iis(etl)
        proc = etl.event_source("proc", {"CpuQuota": "quota_ns:Int32 period_ns:Int32 interval_ns:Int32 "
                                                     "throttled_ns:Int32"})
        proc.manifest(1, pid=100, tid=102)
        etl.switch(5, 0, 101)
        web.start(10, 1, "/a")
        etl.switch(30, 101, 0, old_state=1)
        etl.switch(110, 0, 101)
        web.end(130, 1)
        proc.write(140, "CpuQuota", 20 * 10**6, 100 * 10**6, 50 * 10**6, throttled_ms * 10**6, pid=100, tid=102)
        etl.switch(150, 101, 0)
    [row] = cli.rows("requests", tmp_path / "quota.etl")
    assert shares(row) == split and ("20 ms in every 100 ms" in row["verdict"]) == bool(throttled_ms)
