"""Drives the real window, on a display and a message bus of its own.

    with Desktop() as desktop, desktop.launch("/tmp/try", "x.etl", dark=True) as app:
        app.open_view("Events")
        app.find("push button", "Update").click()
        app.find("label", re.compile("of 179,474 events"))
        app.screenshot("events.png")

Tests get the same from the `launch` fixture. accessible.py has what can be done with a widget; app.dump() lists them.
"""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from gi.repository import Gio, GLib

from accessible import ATSPI, ROOT, TIMEOUT, Node, call, wait_until
from pointer import Pointer
from programs import BUILD, SANITIZER_EXIT, private_environment

APP = BUILD / "src/app/tracelark"
APP_ID = "org.tracelark.Tracelark"
DOUBLE_CLICK_SECONDS = 0.45
COMPLAINT = re.compile(r"-(WARNING|CRITICAL|ERROR) \*\*|\*\* \(.*\): (WARNING|CRITICAL|ERROR)|runtime error:")
LEAKED = re.compile(r"SUMMARY: AddressSanitizer: (\d+) byte\(s\) leaked")
# GLib abandons its table of quarks each time that it outgrows it.
QUARK_TABLES = (16384, 16384 + 32768)
# The views of the sample that have a class of their own, and a few each of the tables and the stacks, which share one.
REPRESENTATIVE_VIEWS = ("Overview", "Trace Info", "Processes", "Events", "Timeline", "CPU Stacks", "Requests", "GC",
                        "Allocation Stacks", "Exceptions", "Locks", "SQL")

# With no service folders, nothing is started that the tests did not ask for.
BUS_CONFIG = """<busconfig><type>session</type><listen>unix:dir={folder}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""
GTK_SETTINGS = """[Settings]
gtk-enable-animations=0
gtk-cursor-blink=0
gtk-font-name=Cantarell 11
gtk-decoration-layout=:close
gtk-hint-font-metrics=1
"""


def die_with_parent():
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGTERM)


def stop(process):
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Desktop:
    """Xvfb, a compositor, and one bus that serves as both the session's and accessibility's."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(prefix="desktop-")
        self.processes = []
        self.env = {"PATH": os.environ["PATH"], "GSETTINGS_BACKEND": "memory"}
        self.env["DISPLAY"] = ":" + self._announced("Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24",
                                                    "-noreset", "-nolisten", "tcp")
        self.pointer = Pointer(self.env["DISPLAY"])
        config = Path(self.folder.name, "bus.conf")
        config.write_text(BUS_CONFIG.format(folder=self.folder.name))
        address = self._announced("dbus-daemon", "--nofork", "--print-address", f"--config-file={config}")
        self.env.update(DBUS_SESSION_BUS_ADDRESS=address, AT_SPI_BUS_ADDRESS=address)
        flags = Gio.DBusConnectionFlags.AUTHENTICATION_CLIENT | Gio.DBusConnectionFlags.MESSAGE_BUS_CONNECTION
        self.bus = Gio.DBusConnection.new_for_address_sync(address, flags, None, None)
        self.start("xcompmgr", "-n")
        self.start("/usr/libexec/at-spi2-registryd")
        wait_until(lambda: self.ask_bus("NameHasOwner", ATSPI + "Registry"), "the accessibility registry")

    def start(self, *command, **options):
        """Starts a program that ends with the desktop."""
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": self.env, **options}
        self.processes.append(subprocess.Popen(command, preexec_fn=die_with_parent, **options))
        return self.processes[-1]

    def _announced(self, *command):
        line = self.start(*command, stdout=subprocess.PIPE, text=True).stdout.readline().strip()
        assert line, f"{command[0]} did not start"
        return line

    def ask_bus(self, method, name):
        return call(self.bus, "org.freedesktop.DBus", "/", "org.freedesktop.DBus", method, "(s)", name)[0]

    def launch(self, root, *args, **options):
        return App(self, Path(root), args, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.bus.close_sync()
        self.pointer.close()
        for process in reversed(self.processes):
            stop(process)
        self.folder.cleanup()


class App(Node):
    """The running program, and the root of its widgets. Its home and settings are under `root`."""

    def __init__(self, desktop, root, args, *, dark=False, size=None, cwd=None, env=None, stdin=None, program=APP):
        super().__init__(self, ROOT)
        self.desktop, self.bus, self.peer, self.last_click = desktop, desktop.bus, None, (None, 0)
        self.roles = {}
        self.env = {**private_environment(root), **desktop.env, "GDK_BACKEND": "x11", "GSK_RENDERER": "cairo",
                    "GIO_USE_VFS": "local", "GDK_DEBUG": "gl-disable", "GTK_IM_MODULE": "simple",
                    "GSETTINGS_BACKEND": "keyfile",
                    "ADW_DEBUG_COLOR_SCHEME": "prefer-dark" if dark else "default", "ADW_DISABLE_PORTAL": "1",
                    **(env or {})}
        # GTK's file chooser and its drops leak, from stacks too short to suppress. What uses them clears this.
        self.checks_leaks, self.has_quit = True, False
        self.expected_warnings = set()
        self.home = Path(self.env["HOME"])
        self._configure("gtk-4.0/settings.ini", GTK_SETTINGS)
        if size:
            layout = {"window/width": size[0], "window/height": size[1]}
            self._configure("glib-2.0/settings/keyfile", f"[org/tracelark/Tracelark]\nlayout={layout}\n")
        self.log = root / "stderr.txt"
        with self.log.open("w") as log:
            self.process = desktop.start(program, *map(str, args), env=self.env, cwd=cwd or self.home, stderr=log,
                                         stdin=stdin or subprocess.DEVNULL)
        try:
            self.peer = self.wait(self._find_peer, "the program to reach the bus")
            self.window = self.find("frame")
            self.focus(self.window)
        except BaseException:
            stop(self.process)
            raise

    def _configure(self, name, text):
        path = self.home / ".config" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def _find_peer(self):
        peers = call(self.bus, ATSPI + "Registry", ROOT, ATSPI + "Accessible", "GetChildren")[0]
        return next((peer for peer, _ in peers
                     if self.desktop.ask_bus("GetConnectionUnixProcessID", peer) == self.process.pid), None)

    def _check_alive(self):
        assert self.process.poll() is None, f"it ended with {self.process.returncode}:\n{self.log.read_text()}"

    def wait(self, condition, what="a condition", timeout=float(os.environ.get("TRACELARK_TEST_TIMEOUT", TIMEOUT))):
        """Returns the first true value of condition(). It fails with the widget tree, and at once on a crash."""
        def describe():
            return f"{what() if callable(what) else what}, in:\n{self.dump() if self.peer else ''}"
        return wait_until(condition, describe, timeout, self._check_alive)

    def _run(self, *command, check=True, **options):
        return subprocess.run(list(map(str, command)), env=self.env, check=check, timeout=TIMEOUT, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options).stdout

    def xdotool(self, *args, **options):
        return self._run("xdotool", *args, **options)

    def locate(self, frame):
        """The X window of a frame or dialog, and where on the screen its content starts. The nearest in size is it."""
        def nearest():
            _, _, width, height = frame.extents
            windows = self.xdotool("search", "--onlyvisible", "--pid", self.process.pid, check=False).split()
            text = "".join(self.xdotool("getwindowgeometry", "--shell", each, check=False) for each in windows)
            found = re.findall(r"WINDOW=(\d+)\nX=(-?\d+)\nY=(-?\d+)\nWIDTH=(\d+)\nHEIGHT=(\d+)", text)
            fits = [(w - width + h - height, window, x + (w - width) // 2, y + (h - height) // 2)
                    for window, x, y, w, h in (map(int, each) for each in found)
                    if 0 <= w - width < 160 and 0 <= h - height < 160]
            return width > 0 and fits and min(fits)[1:]
        return self.wait(nearest, "the window to appear")

    def focus(self, frame):
        """Gives a frame or dialog the keyboard, as a window manager would."""
        self.xdotool("windowfocus", self.locate(frame)[0])
        return frame

    def _focus_newest(self):
        def focused():
            window = self.locate(self.children[-1])[0]
            if self.xdotool("getwindowfocus", "-f", check=False).strip() == str(window):
                return True
            self.xdotool("windowfocus", window, check=False)
        self.wait(focused, "a window to take the keyboard")

    def key(self, *keys):
        """Presses keys in the newest window: app.key("ctrl+l", "Return")."""
        self._focus_newest()
        self.xdotool("key", *keys)

    def type(self, text):
        """Types ASCII text. Other text is for Node.fill()."""
        self._focus_newest()
        self.xdotool("type", "--delay", 2, "--", text)

    def _holding(self, key, *commands):
        self.xdotool(*(("keydown", key, *commands, "keyup", key) if key else commands))

    def is_idle(self):
        """Whether its main thread sleeps, and so has no input, layout or drawing left to do at this moment."""
        try:
            return Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[0] in "SZ"
        except (FileNotFoundError, ProcessLookupError):
            return True

    @contextmanager
    def _paused(self):
        self._check_alive()
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def click_at(self, point, *, button=1, count=1, hold=None):
        x, y = point
        place, when = self.last_click
        if button == 1 and place and (count == 2 or abs(place[0] - x) < 8 and abs(place[1] - y) < 8):
            # Any sooner, and the two clicks would be one double click. GTK 4.8 also misses a double click that comes
            # this soon after a click elsewhere in the same widget.
            time.sleep(max(0, when + DOUBLE_CLICK_SECONDS - time.monotonic()))
        # It must receive the events together. A slow frame between two clicks would part a double click. In a frame
        # between the motion and the press, GTK 4.8 may give the pointer back to a menu that has closed.
        with self._paused():
            self.desktop.pointer.click(x, y, button, count, hold)
        # GTK times a double click from when it handles the first, which on a busy machine is not at once.
        wait_until(self.is_idle, "the click to be handled")
        self.last_click = (point, time.monotonic())

    def drag_between(self, start, end, *, hold=None):
        moves = []
        for step in range(1, 7):
            moves += ["sleep", 0.03, "mousemove", *(a + (b - a) * step // 6 for a, b in zip(start, end))]
        self._holding(hold, "mousemove", *start, "mousedown", 1, *moves, "sleep", 0.03, "mouseup", 1)

    def dialog(self, name):
        """Waits for another window of the program's, by its title or heading."""
        return self.wait(lambda: next((each for each in self.children[1:] if each.find_all("label", name)), None),
                         f"the dialog {name!r}")

    def menu(self, name):
        """Chooses an item of the menu that is open."""
        self.find("menu item", name).activate()

    def command(self, text, title):
        """Types into the command palette, and runs the first command once that has this title."""
        self.key("ctrl+k")
        self.find(name="Find a Command").set_text(text)
        commands = self.find("list", "Commands")
        self.wait(lambda: commands.names("list item")[:1] == [title], f"{title!r} to be the first command")
        self.xdotool("key", "Return")
        self.wait_gone("list", "Commands")

    def open_view(self, title):
        """Opens a view of the first open trace from the tree, and returns its tab's content."""
        tree = self.find(name="Traces")

        def find_row():
            rows = tree.children
            # The stacks of a table have a button on the table's row.
            return next((row for row in rows if row.name == title), None) or title.endswith(" Stacks") and next(
                (row for row in rows if row.find_all("push button", title)), None)
        row = tree.scroll_to(self.wait(find_row, f"the row {title!r}"))
        if row.name == title:
            row.find("label", title).double_click()
        else:
            row.find("push button", title).click()
        return self.view(title)

    def view(self, title):
        """The content of the tab in front, with its warning and status line, once that is the view named."""
        def search(parent):
            for child in parent.children:
                name = child.name
                if found := child if name == f"{title} View" else name != "Traces" and search(child):
                    return found
        return self.wait(lambda: search(self), f"the view {title!r}")

    def allow_file_chooser_faults(self):
        """GTK's chooser leaks. If it is drawn before it has read its folder's path, it also warns of the two arrows of
        its path bar, which it has not laid out."""
        self.checks_leaks = False
        self.expected_warnings.add("Trying to snapshot GtkButton ")

    def choose_file(self, path):
        """Answers the file chooser that is opening, whether for opening or for saving."""
        def find_button():
            windows = self.children
            buttons = windows[-1].find_all("push button", re.compile("^(Open|Save|Select|Speichern)$"))
            return len(windows) > 1 and buttons and (windows[-1], buttons[-1])
        self.allow_file_chooser_faults()
        chooser, button = self.wait(find_button, "a file chooser")
        if button.name not in ("Save", "Speichern"):
            self.key("ctrl+l")
        self.wait(lambda: next((each for each in chooser.find_all("text") if each.extents[2] > 0), None),
                  "the chooser's entry").set_text(str(path))

        def accepted():
            # The chooser ignores its button until it has read the folder.
            if chooser.path not in [each.path for each in self.children]:
                return True
            if button.has_state("sensitive"):
                button.activate()
                time.sleep(0.2)
        self.wait(accepted, "the chooser to close")

    def clipboard(self):
        """Its text now; wait on it with app.wait(lambda: "x" in app.clipboard())."""
        return self._run("xclip", "-selection", "clipboard", "-out", check=False)

    def screenshot(self, path):
        """Saves the main window, with whatever lies over it, once two looks in a row agree."""
        _, x, y = self.locate(self.window)
        _, _, width, height = self.window.extents
        last = None
        for _ in range(10):
            time.sleep(0.2)
            self._run("import", "-silent", "-window", "root", "-crop", f"{width}x{height}+{x}+{y}", "+repage", "-strip",
                      path)
            last, before = Path(path).read_bytes(), last
            if last == before:
                break

    def resize(self, width, height):
        """Puts the main window at the screen's corner with this size, or with its smallest if that is larger."""
        window = self.locate(self.window)[0]
        self.xdotool("windowmove", window, 0, 0, "windowsize", window, width, height)

    def list_open_archives(self):
        """The .tlark files, cached indexes included, that it has descriptors of. A trace has one until it is freed."""
        found = []
        for descriptor in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                found.append(os.readlink(descriptor))
        return [path for path in found if ".tlark" in path]

    def forget_investigations(self):
        """Deletes the saved tabs and notes of closed traces, so that those open as if for the first time."""
        shutil.rmtree(self.home / ".local/state/tracelark/investigations")

    def wait_traces_freed(self):
        self.wait(lambda: not self.list_open_archives(), lambda: f"{self.list_open_archives()} to be freed")

    def action(self, name, parameter=None):
        """Activates "app.NAME" or "win.NAME". The parameter is a string."""
        scope, name = name.split(".", 1)
        path = "/" + APP_ID.replace(".", "/") + ("/window/1" if scope == "win" else "")
        call(self.bus, APP_ID, path, "org.gtk.Actions", "Activate", "(sava{sv})", name,
             [] if parameter is None else [GLib.Variant("s", parameter)], {})

    def quit(self):
        """Ends it, and fails if it crashed, leaked under ASan, or logged a warning at any time."""
        if self.has_quit:  # a later launch has taken over its log
            return
        self.has_quit = True
        try:
            if self.process.poll() is None:
                self.process.terminate()
            status = self.process.wait(TIMEOUT)
        finally:
            stop(self.process)
        log = self.log.read_text(errors="replace")
        leaked = LEAKED.search(log)
        if status == SANITIZER_EXIT and leaked and (not self.checks_leaks or int(leaked[1]) in QUARK_TABLES):
            status = 0
        complaints = [line for line in log.splitlines()
                      if COMPLAINT.search(line) and not any(each in line for each in self.expected_warnings)]
        assert status == 0 and not complaints, f"it ended with {status}:\n{log}"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.quit()
