"""The load and the right answers for ../depot."""

import contextlib

from dotnet import Workload
from traffic import Dependency, Device, Job, serving
from verdicts import Case

INNOCENT = "CorrelationMiddleware"
UPLOAD = (0.04,) * 8
AWAITING = "/manifest /geocode /poll /weigh /scan /track /driver /customs /photo /quote /restock /licensed".split()

# A phase is a list of steps, and a step is jobs that run at the same time.
WARM_UP = [[Job([path]) for path in [*AWAITING, "/health", "/parcels/1/label", "/shelve", "/tariff/warm", "/dock",
                                     "/export", "/stock/read", "/ledger/view", "/gate", "/import", "/pack", "/plan"]]
           + [Job(["/orders"], upload_pauses=UPLOAD)]]
PHASES = {
    "awaits": [[
        *[Job([path] * 5) for path in [*AWAITING, "/shelve"]],
        Job([f"/parcels/{number}/label" for number in range(5)], 3),
        Job([f"/tariff/{zone}" for zone in "abcde"], 3),
        Job(["/dock"] * 4, 10, 0),
        Job(["/orders"] * 5, upload_pauses=UPLOAD), Job(["/export"] * 4, read_pause=0.5),
    ]],
    "locks": [[Job(["/stock/recount"] * 4), Job(["/stock/read"] * 4, pause=0.1)],
              [Job(["/gate"] * 4)],
              [Job(["/ledger/post"] * 4), Job(["/ledger/view"] * 4, pause=0.07)]],
    "cpu": [[Job([path] * 4)] for path in ("/plan", "/pack", "/report")],
    "starve": [[Job(["/import"] * 2, 16), Job(["/health"] * 4, 3, 0.1)]],
}
CASES = [
    Case("awaits", r"/parcels/\d+/label", "queue", "RequestLabel"),
    Case("awaits", "/shelve", "queue", "ShelveParcels"),
    Case("awaits", "/manifest", "timer", "ReadManifest"),
    Case("awaits", "/geocode", "outgoing_call", r"/geocode/\d"),
    Case("awaits", "/poll", "timer", "PollScanner"),
    Case("awaits", r"/tariff/\w+", "network|queue", "(Get|Load)Tariff"),
    Case("awaits", "/weigh", "network", "ReadScale"),
    Case("awaits", "/scan", "network", "ReadBarcodes"),
    Case("awaits", "/track", "outgoing_call", "/replica"),
    Case("awaits", "/driver", "timer", "WaitForDriver"),
    Case("awaits", "/customs", "outgoing_call", r"\d/customs"),
    Case("awaits", "/photo", "outgoing_call|network", r"\d/photo|FetchPhoto"),
    Case("awaits", "/quote", "outgoing_call", "LookUpRate"),
    Case("awaits", "/dock", "queue", "AcquireDock"),
    Case("awaits", "/restock", "timer"),
    Case("awaits", "/licensed", "timer", "CheckLicence"),
    Case("awaits", "/orders", "client"),
    Case("awaits", "/export", "client"),
    Case("locks", "/stock/recount", "blocked", "RecountStock"),
    Case("locks", "/stock/read", "blocked", "ReadStock"),
    Case("locks", "/gate", "blocked", "WaitForGate"),
    Case("locks", "/ledger/post", "cpu", "Compute"),
    Case("locks", "/ledger/view", "blocked", "/ledger/post"),
    Case("cpu", "/plan", "cpu", "Compute"),
    Case("cpu", "/pack", "cpu", "Compute"),
    Case("cpu", "/report", "cpu|gc", "BuildReport"),
    Case("starve", "/import", "blocked|thread_pool", "ImportFile|/import"),
    Case("starve", "/health", "thread_pool", "/import"),
]


@contextlib.contextmanager
def running(**options):
    """Yields the processes to record. The first takes the load. The options are those of Workload."""
    with serving(Dependency) as dependency, serving(Device) as device, Workload("depot", **options) as pricing:
        env = {"DEP_PORT": dependency, "DEVICE_PORT": device, "PRICING_PORT": pricing.ready[1]}
        with Workload("depot", env=env, **options) as depot:
            yield [depot, pricing]
