"""ASP.NET Core with the routes, spans and log messages that the `web` profile records. Times are in ms."""

from nettrace_writer import NettraceWriter
from request_scenes import Core

HOSTING = "Microsoft.AspNetCore.Hosting."


def pairs(values: dict) -> str:
    return ",".join(f"[{key}, {value}]" for key, value in values.items())


class Service(Core):
    def __init__(self, out):
        super().__init__(out)
        self.types["span"] = out.event_type("Microsoft-Diagnostics-DiagnosticSource", 159, "ActivityStop", {
            "SourceName": "string", "ActivityName": "string", "Arguments": [{"Key": "string", "Value": "string"}]},
            opcode=2)
        self.types["log"] = out.event_type(
            "Microsoft-Extensions-Logging", 160, "MessageJson",
            "Level:i32 LoggerName:string ExceptionJson:string ArgumentsJson:string FormattedMessage:string")
        self.types["command"] = out.event_type("Npgsql.Sql", 3, "CommandStart", "sql:string", opcode=1)
        self.types["closed"] = out.event_type("Npgsql.Sql", 4, "CommandStop", opcode=2)

    def begin(self, at, id, path, trace=None, parent=0, template=None):
        self.write("start", at, id, "GET", path)
        self.details(at, id, HOSTING + "HttpRequestIn.Start", {
            "TraceIdentifier": id, "RemoteIpAddress": "::ffff:10.0.0.7", "RemotePort": 50000,
            "TraceId": f"{trace or id:032x}", "ParentSpanId": f"{parent:016x}"})
        if template is not None:
            self.details(at, id, "Microsoft.AspNetCore.Mvc.BeforeAction", {"Template": template})

    def finish(self, at, id, path, values=None, status=200):
        self.details(at, id, HOSTING + "EndRequest",
                     {"TraceIdentifier": id, "Path": path, "StatusCode": status, "RouteValues": pairs(values or {})})
        self.write("stop", at, id)

    def span(self, start, end, id, source, name, span_id, parent=0, tags=None, status="Unset", kind="Internal"):
        arguments = {"TraceId": f"{1:032x}", "SpanId": f"{span_id:016x}", "ParentSpanId": f"{parent:016x}",
                     "Kind": kind, "DisplayName": name, "Status": status,
                     "DurationTicks": round((end - start) * 10_000), "Tags": pairs(tags or {})}
        self.write("span", end, id, source, name,
                   [{"Key": key, "Value": str(value)} for key, value in arguments.items()])

    def log(self, at, id, level, message, category="Shop", arguments="{}"):
        self.write("log", at, id, level, category, "{}", arguments, message)


def write_service(path, rng):
    with NettraceWriter(path) as out:
        web = Service(out)
        for id in range(1, 21):
            at = id * 100
            web.begin(at, id, f"/orders/{id}")
            web.log(at + 1, id, rng.choice([3, 4]), rng.choice(["late", "Late", "refused"]))
            web.span(at + 2, at + rng.randint(3, 30), id, "Shop", rng.choice(["Load", "Charge"]), id, tags={"n": id})
            web.finish(at + 40, id, f"/orders/{id}", {"id": id})
    return path


def write_two_services(folder, skew_ms):
    """front.nettrace calls back.nettrace, whose clock is `skew_ms` ahead. Each call lasts 20 ms, and its request lies
    2 ms within it at both ends."""
    with NettraceWriter(folder / "front.nettrace") as one, NettraceWriter(folder / "back.nettrace", pid=200) as other:
        front, back = Service(one), Service(other)
        for id in range(1, 6):
            at = 1000 + id * 100
            front.begin(at, id, "/order")
            front.write("call", at + 5, (id, 1), "http", "back", 80, "/stock", parent=id)
            front.write("answer", at + 25, (id, 1), 200)
            front.span(at + 5, at + 25, id, "System.Net.Http", "HttpRequestOut", 0xC00 + id, kind="Client")
            front.finish(at + 30, id, "/order")
            back.begin(at + 7 + skew_ms, id, "/stock", parent=0xC00 + id)
            back.finish(at + 23 + skew_ms, id, "/stock")
    return folder / "front.nettrace", folder / "back.nettrace"
