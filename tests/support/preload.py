"""Runs a program with one of the libraries of tests/workloads preloaded."""

import shutil

from programs import BUILD, SANITIZER_EXIT


def preload_variables(library):
    """What to add to a program's environment."""
    return {"LD_PRELOAD": f"{BUILD}/tests/workloads/{library}.so",
            "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:verify_asan_link_order=0"}


def preload(library, **variables):
    """What goes before a command."""
    variables.update(preload_variables(library))
    return [shutil.which("env"), *(f"{name}={value}" for name, value in variables.items())]
