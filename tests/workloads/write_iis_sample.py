"""Writes the made-up IIS log and PerfMon log that the manual's page on Windows uses.

For one minute a server answers a request every second. From 15 s to 50 s its processors are busy, and it is slow.
"""

import sys
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import iis_files  # noqa: E402
from etl_writer import START  # noqa: E402
from perfmon_writer import write_csv  # noqa: E402
from programs import SOURCE  # noqa: E402

if __name__ == "__main__":
    lines, readings = [iis_files.header()], []
    for second in range(60):
        is_busy = 15 <= second < 50
        url = "/checkout" if second % 3 == 0 else f"/products/{100 + second}"
        taken = (900 if url == "/checkout" else 40) * (4 if is_busy else 1) // 3 + second * 7 % 20
        lines.append(iis_files.line(second * 1000, url, taken, status=500 if second == 33 else 200))
        readings.append([f"{START + timedelta(seconds=second):%Y-%m-%d %H:%M:%S}.000",
                         (93 if is_busy else 20) + second * 3 % 7])
    iis_files.write(SOURCE / "data/sample/iis.log", *lines)
    write_csv(SOURCE / "data/sample/perfmon.csv", [r"\\WEB1\Processor(_Total)\% Processor Time"], readings)
