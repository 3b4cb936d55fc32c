"""Stops a program under test in the middle of reading a trace, for as long as a test wants."""

import time

from preload import preload_variables


class Hold:
    """Add `env` to the program's. It stops at the read of the byte at `offset`, of whichever file."""

    def __init__(self, folder, offset):
        self.gate = folder / "gate"
        self.arm()
        self.env = {**preload_variables("hold-reads"), "HOLD_AT": str(offset), "HOLD_WHILE": str(self.gate)}

    def arm(self):
        """It starts out armed, and is so until it is released."""
        self.gate.write_text("")

    def wait(self):
        deadline = time.monotonic() + 120
        while not self.gate.read_text():
            assert time.monotonic() < deadline, "the program never read that far"
            time.sleep(0.01)

    def release(self):
        self.gate.unlink(missing_ok=True)
