"""Large traces for the benchmarks. Each is made once, and kept in the folder that is given."""

import shutil
import subprocess
import tempfile
import zipfile

import measure  # noqa: F401 (puts tests/support on the path)

import dotnet
from programs import BUILD, SOURCE

REAL_ETL = "net.4.5.2.x64.etl.zip"


def record_flood(folder, events):
    """A real NetTrace recording of tests/workloads/flood, with stacks. It needs the .NET SDK."""
    path = folder / f"flood-{events}.nettrace"
    if not path.exists():
        providers = ("Demo-Flood:ffffffffffffffff:5,System.Threading.Tasks.TplEventSource:80:4,"
                     "Microsoft-DotNETCore-SampleProfiler:0:4")
        env = {"DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeOutputPath": path.with_suffix(".part"),
               "DOTNET_EventPipeCircularMB": "400", "DOTNET_EventPipeConfig": providers, "TMPDIR": folder}
        subprocess.run(dotnet.command("flood", "emit", events, 250_000), env=env, check=True)
        path.with_suffix(".part").rename(path)
    return path


def repeat_real_etl(folder, events, compress=False):
    """The steady records of a real ETL file of the corpus, repeated with shifted times."""
    path = folder / f"real-{events // 1_000_000}m{'-xpress' if compress else ''}.etl"
    if not path.exists():
        with zipfile.ZipFile(next((SOURCE.parent / "shared").rglob(REAL_ETL))) as archive, \
                tempfile.NamedTemporaryFile() as source, open(path.with_suffix(".part"), "wb") as out:
            shutil.copyfileobj(archive.open(next(name for name in archive.namelist() if name.endswith(".etl"))), source)
            source.flush()
            subprocess.run([BUILD / "tests/bench/repeat-etl", source.name, str(events),
                            "xpress" if compress else "plain"], stdout=out, check=True)
        path.with_suffix(".part").rename(path)
    return path
