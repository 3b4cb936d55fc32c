"""The events that .NET writes about tasks, the thread pool, timers and sockets, in the order that it writes them."""

import itertools
from contextlib import contextmanager

from nettrace_writer import activity_id
from request_scenes import Core

TASKS = "System.Threading.Tasks.TplEventSource"
FRAMEWORK = "System.Diagnostics.Eventing.FrameworkEventSource"
TIMER_THREAD, SOCKET_THREAD = 190, 191
CLIENT = "10.0.0.9"


class AsyncApp(Core):
    """ASP.NET Core with the `web` profile's events, on a NettraceWriter of version 6. Each event comes a microsecond
    after the last, on the thread `tid`, and with the activity id `id`."""

    def __init__(self, out):
        super().__init__(out)
        self.out, self.now, self.tid, self.id = out, 1, 101, None
        self.numbers, self.methods = itertools.count(1), {}
        out.thread(SOCKET_THREAD, name=".NET Sockets")
        self.types |= {
            "task": out.event_type(TASKS, 14, "TraceOperationBegin", "TaskID:i32 OperationName:string"),
            "complete": out.event_type(TASKS, 15, "TraceOperationEnd", "TaskID:i32"),
            "wait": out.event_type(TASKS, 10, "TaskWaitBegin", "TaskID:i32 Behavior:i32 ContinueWithTaskID:i32"),
            "waited": out.event_type(TASKS, 11, "TaskWaitEnd", "TaskID:i32"),
            "continued": out.event_type(TASKS, 13, "TaskWaitContinuationComplete", "TaskID:i32"),
            "enter": out.event_type(TASKS, 17, "TraceSynchronousWorkBegin", "TaskID:i32 Work:i32"),
            "leave": out.event_type(TASKS, 18, "TraceSynchronousWorkEnd", "Work:i32"),
            "enqueue": out.event_type(FRAMEWORK, 30, "ThreadPoolEnqueueWork", "workID:i64"),
            "dequeue": out.event_type(FRAMEWORK, 31, "ThreadPoolDequeueWork", "workID:i64"),
            "set": out.event_type(FRAMEWORK, 150, "ThreadTransferSend", "id:i64 kind:i32 intInfo1:i32"),
            "fire": out.event_type(FRAMEWORK, 151, "ThreadTransferReceive", "id:i64 kind:i32"),
            "read": out.event_type("socket", 1, "Receive", "remote:string waited_ns:u64"),
        }

    def emit(self, event, *values, tid=None, **options):
        self.now += 0.001
        self.write(event, self.now, options.pop("id", self.id), *values, tid=tid or self.tid, **options)

    @staticmethod
    def activity(request):
        return activity_id([1, request], 100)

    def begin(self, number, path):
        """Starts a request, whose client has the port 5000 + `number`."""
        self.id = number
        self.emit("start", "GET", path)
        self.details(self.now, number, "Microsoft.AspNetCore.Hosting.HttpRequestIn.Start",
                     {"TraceIdentifier": number, "RemoteIpAddress": CLIENT, "RemotePort": 5000 + number}, tid=self.tid)

    def task(self, name):
        number = next(self.numbers)
        self.emit("task", number, name)
        return number

    def method(self, name, awaited=None):
        """The first await of an async method such as Shop.Cart.Add: of a task, or else of a ValueTask's source."""
        owner, _, method = name.rpartition(".")
        state_machine = self.methods.setdefault(name, (owner, f"<{method}>d__{len(self.methods)}"))[1]
        number = self.task(f"Async: {state_machine}")
        if awaited:
            self.emit("wait", awaited, 2, number)
        return number

    def suspend(self, awaited, *names):
        """The methods await one another, and the server awaits the last. Returns all the tasks, innermost first."""
        chain = [awaited] if awaited else []
        for name in (*names, "Microsoft.AspNetCore.Server.Kestrel.HttpProtocol.ProcessRequests"):
            chain.append(self.method(name, chain[-1] if chain else None))
        return chain

    def delay(self, ms):
        number = self.task("Task.Delay")
        self.emit("set", number, 1, ms)
        return number

    def enqueue(self, at=None, tid=None):
        self.now, item = at or self.now, next(self.numbers)
        self.emit("enqueue", item, tid=tid, id=None if tid else self.id)
        return item

    def dequeue(self, item, at=None, tid=None):
        self.now, self.tid, self.id = at or self.now, tid or self.tid, None
        self.emit("dequeue", item)

    def work(self, at, tid=101):
        """A pool thread takes a work item that has not waited."""
        self.dequeue(self.enqueue(at, TIMER_THREAD), tid=tid)

    def fire(self, at, delay, tid=101):
        self.work(at, tid)
        self.emit("fire", delay, 1)

    def receive(self, at, peer, tid=101):
        self.dequeue(self.enqueue(at, SOCKET_THREAD), tid=tid)
        self.emit("read", peer, 0)

    @contextmanager
    def running(self, task, request=None, after=None):
        """The task runs, because the task `after` is complete or a ValueTask's source has resumed it."""
        outer = self.id
        if after:
            self.emit("complete", after)
            self.emit("waited", after)
        self.emit("enter", task, 2)
        self.id = request
        yield
        self.id = outer
        self.emit("leave", 2)
        if after:
            self.emit("continued", after)

    def finish(self, request, chain):
        """The first task is complete, and so each of the others in turn. The last ends the request."""
        with self.running(chain[1], request, after=chain[0]):
            if len(chain) > 2:
                self.finish(request, chain[1:])
            else:
                self.emit("stop")

    def resume(self, request, chain):
        """The same if the first task is a method that a ValueTask's source resumes."""
        with self.running(chain[0], request):
            self.finish(request, chain)

    def rundown(self):
        for address, (owner, state_machine) in enumerate(self.methods.values(), 1):
            self.out.method(self.now + 1, address << 12, 0x100, f"{owner}+{state_machine}", "MoveNext")
