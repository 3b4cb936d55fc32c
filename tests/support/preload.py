"""Runs a program with one of the libraries of tests/workloads preloaded."""

import shutil

from programs import BUILD


def preload(env, library, **variables):
    """What goes before a command that is run with the environment `env`."""
    return [shutil.which("env"), f"LD_PRELOAD={BUILD}/tests/workloads/{library}.so",
            f"ASAN_OPTIONS={env['ASAN_OPTIONS']}:verify_asan_link_order=0",
            *(f"{name}={value}" for name, value in variables.items())]
