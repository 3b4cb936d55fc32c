"""What the tests of an installed Tracelark share. TRACELARK_PREFIX names its prefix."""

import os
import shutil
from pathlib import Path

from etl_writer import write_shop_trace
from programs import SHARED

PREFIX = Path(os.environ.get("TRACELARK_PREFIX", "/usr/local"))
REAL_TRACE = SHARED / "corpus/etl/net.4.5.2.x64.etl.zip"
OWN_COMMAND = ["sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"]


def make_trace(folder):
    """A trace in the folder, and one of its event types: a real trace where there is a corpus."""
    if (SHARED / "corpus").is_dir():
        return Path(shutil.copy(REAL_TRACE, folder)), "Microsoft-Windows-DotNETRuntime/GC/Start"
    write_shop_trace(folder / "shop.etl")
    return folder / "shop.etl", "Demo-Shop/Order/Start"
