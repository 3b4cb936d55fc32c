"""Web servers' events for generated traces. Times are in ms, and a request's number makes its id."""

import struct
from uuid import UUID

from etl_writer import astr, wstr
from nettrace_writer import activity_id

GENERAL = UUID("d42cf7ef-de92-473e-8b6c-621ea663113a")
NOTIFICATIONS = UUID("002e91e3-e7ae-44ab-8e07-99230ffa6ade")
FAST_CGI = UUID("e3642acc-3627-42b0-8372-867baa033b07")
ASP_NET = UUID("06a01367-79d3-4594-8eb3-c721603c4679")
HTTP_SYS = UUID("dd5ef90a-6398-47a4-ad34-4dcecdef795f")
IIS_LOG = UUID("7e8ad27f-b271-4ea2-a783-a47bde29143b")
CLR = UUID("e13c0d23-ccbc-4e12-931b-d9cc2eee27e4")
EXECUTE_HANDLER = 128


def context(number):
    return UUID(int=0x8000 << 112 | number << 64 | 0xB63F84710C7967BB)


class Iis:
    """The worker process w3wp (100) on an EtlWriter."""

    def __init__(self, etl, machine=None, threads=(101, 102), process="w3wp.exe"):
        self.etl = etl
        if machine:
            etl.machine(0, machine)
        if process:
            etl.process(0, 100, process)
        for tid in threads:
            etl.thread(0, 100, tid)
        self.ado_net = None

    def _write(self, at, guid, opcode, number, payload=b"", tid=101):
        self.etl.classic(at, guid, opcode, context(number).bytes_le + payload, version=1, pid=100, tid=tid)

    def start(self, at, number, url, **options):
        payload = struct.pack("<I", 1) + wstr("Pool") + bytes(16) + wstr(url) + astr("GET")
        self._write(at, GENERAL, 1, number, payload, **options)

    def end(self, at, number, status=200, substatus=0, **options):
        self._write(at, GENERAL, 2, number, struct.pack("<IIIH", 500, 300, status, substatus), **options)

    def child_start(self, at, number, url):
        self._write(at, GENERAL, 31, number, struct.pack("<I", 1) + wstr(url) + astr("GET") + struct.pack("<I", 1))

    def child_end(self, at, number):
        self._write(at, GENERAL, 32, number, struct.pack("<IIH", 500, 200, 0))

    def fast_cgi(self, at, number, opcode, payload=b""):
        self._write(at, FAST_CGI, opcode, number, payload)

    def enter(self, at, number, module, **options):
        self._write(at, NOTIFICATIONS, 1, number, wstr(module) + struct.pack("<II", EXECUTE_HANDLER, 0), **options)

    def leave(self, at, number, module, **options):
        self._write(at, NOTIFICATIONS, 2, number, wstr(module) + struct.pack("<III", EXECUTE_HANDLER, 0, 0), **options)

    def set_error(self, at, number, module, status, **options):
        payload = wstr(module) + struct.pack("<II", EXECUTE_HANDLER, status) + astr("Error") + bytes(6) + wstr("")
        self._write(at, NOTIFICATIONS, 16, number, payload, **options)

    def request(self, at, number, url, duration, module="Handler", status=200):
        """One that spends all but 0.2 ms in a module."""
        self.start(at, number, url)
        self.enter(at + 0.1, number, module)
        self.leave(at + duration - 0.1, number, module)
        self.end(at + duration, number, status)

    def asp_net(self, at, number, opcode, payload=b"", tid=101):
        self.etl.classic(at, ASP_NET, opcode, bytes(8) + context(number).bytes_le + payload, pid=100, tid=tid)

    def parse(self, at, number, url):
        self.etl.event(at, HTTP_SYS, 2, struct.pack("<QI", 0, 4) + wstr(url), activity=context(number), pid=4, tid=8)

    def send(self, at, number, status=200, id=12):
        self.etl.event(at, HTTP_SYS, id, struct.pack("<QH", number, status), activity=context(number), pid=100, tid=101)

    def http_sys(self, at, number, id, payload):
        self.etl.event(at, HTTP_SYS, id, payload, activity=context(number), pid=4, tid=8)

    def log(self, at, path, taken, status=200):
        payload = bytes(4) + wstr("-") * 7 + astr("GET") + wstr(path) + astr("-")
        payload += struct.pack("<HIQQQH", status, 0, 500, 300, taken, 80) + astr("-") * 3
        payload += wstr("-") + astr("-") + bytes(4)
        self.etl.event(at, IIS_LOG, 6200, payload, pid=200, tid=201)

    def sql(self, at, command, text=None, tid=101, **options):
        """BeginExecute with a `text`, and else EndExecute."""
        if self.ado_net is None:
            self.ado_net = self.etl.event_source("Microsoft-AdoNet-SystemData", {
                "BeginExecute": "objectId:Int32 dataSource:UnicodeString database:UnicodeString "
                                "commandText:UnicodeString",
                "EndExecute": "objectId:Int32 compositeState:Int32 sqlExceptionNumber:Int32"})
            self.ado_net.manifest(at, pid=100, tid=tid)
        values = ("BeginExecute", command, "db", "shop", text) if text is not None else ("EndExecute", command, 1, 0)
        self.ado_net.write(at, *values, pid=100, tid=tid, **options)

    def clr(self, at, id, payload, tid=102, version=1):
        self.etl.event(at, CLR, id, payload, version=version, pid=100, tid=tid)

    def throw(self, at, kind, message, tid=101):
        self.clr(at, 80, wstr(kind) + wstr(message) + bytes(16), tid)

    def suspend(self, at, reason=1, **options):
        self.clr(at, 9, struct.pack("<IIH", reason, 0, 0), **options)

    def restart(self, at, **options):
        self.clr(at, 3, bytes(2), **options)

    def gc_start(self, at, count, generation=2, reason=0, kind=0, **options):
        self.clr(at, 1, struct.pack("<IIIIH", count, generation, reason, kind, 0), **options)

    def gc_stop(self, at, count, sizes=(1, 2, 3, 4), **options):
        self.clr(at, 2, struct.pack("<IIH", count, 2, 0), **options)
        self.clr(at, 4, b"".join(struct.pack("<QQ", size, 10) for size in sizes) + bytes(30), **options)

    def collect(self, start, end, count=1):
        self.suspend(start)
        self.gc_start(start, count)
        self.gc_stop(end, count)
        self.restart(end)


class Core:
    """ASP.NET Core in process 100 on a NettraceWriter. `id` is the end of an activity path, or None for no id."""

    def __init__(self, out):
        hosting, tasks = "Microsoft.AspNetCore.Hosting", "System.Threading.Tasks.TplEventSource"
        self.types = {
            "start": out.event_type(hosting, 3, "RequestStart", "method:string path:string", opcode=1),
            "stop": out.event_type(hosting, 4, "RequestStop", opcode=2),
            "unhandled": out.event_type(hosting, 5, "UnhandledException"),
            "details": out.event_type("Microsoft-Diagnostics-DiagnosticSource", 22, "Event", {
                "SourceName": "string", "EventName": "string", "Arguments": [{"Key": "string", "Value": "string"}]}),
            "begin": out.event_type("App", 1, "WorkStart", "call:i32", opcode=1),
            "finish": out.event_type("App", 2, "WorkStop", "call:i32", opcode=2),
            "call": out.event_type("System.Net.Http", 1, "RequestStart",
                                   "scheme:string host:string port:i32 pathAndQuery:string", opcode=1),
            "answer": out.event_type("System.Net.Http", 2, "RequestStop", "statusCode:i32", opcode=2),
            "await": out.event_type(tasks, 10, "TaskWaitBegin", "a:i32 b:i32 TaskID:i32 Behavior:i32"),
            "resume": out.event_type(tasks, 11, "TaskWaitEnd", "a:i32 b:i32 TaskID:i32"),
        }

    def write(self, event, at, id, *values, parent=None, **options):
        ids = {key: activity_id([1, *(path if isinstance(path, tuple) else [path])], 100)
               for key, path in (("activity", id), ("related", parent)) if path is not None}
        self.types[event].write(at, *values, **ids, **options)

    def details(self, at, id, name, arguments, **options):
        pairs = [{"Key": key, "Value": str(value)} for key, value in arguments.items()]
        self.write("details", at, id, "Source", name, pairs, **options)

    def start(self, at, id, path, name=None, **options):
        """With a `name`, DiagnosticSource tells of the request too."""
        self.write("start", at, id, "GET", path, **options)
        if name:
            self.details(at, id, "Microsoft.AspNetCore.Hosting.HttpRequestIn.Start",
                         {"TraceIdentifier": name}, **options)

    def stop(self, at, id, name=None, status=200, **options):
        if name:
            self.details(at, id, "Microsoft.AspNetCore.Hosting.HttpRequestIn.Stop",
                         {"TraceIdentifier": name, "StatusCode": status}, **options)
        self.write("stop", at, id, **options)
