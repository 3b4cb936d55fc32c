"""Fails if a folder of src/ includes a header of a higher one, or GTK outside the window.

The build already refuses a call upwards. This also catches types, macros and inline functions.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["base", "model", "store", "privacy", "import", "symbols", "facts", "query", "analysis", "collect", "cli",
          "app"]
TOOLKIT = ("gtk/", "gdk/", "gsk/", "adwaita")
SOURCE = Path(__file__).resolve().parent.parent / "src"


def faults(path: Path) -> Iterator[str]:
    layer = path.relative_to(SOURCE).parts[0]
    above = tuple(name + "/" for name in LAYERS[LAYERS.index(layer) + 1:])
    forbidden = ("cli/",) if layer == "app" else above + TOOLKIT
    for header in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE):
        if header.startswith(forbidden):
            yield f"{path}: {layer}/ must not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sorted(SOURCE.glob("**/*.[ch]")) for fault in faults(path)) or None)
