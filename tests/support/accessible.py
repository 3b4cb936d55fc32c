"""A program's accessible tree, read straight from D-Bus: with no cache to go stale and no short time limit."""

import re
import time

import gi

gi.require_version("Atspi", "2.0")
from gi.repository import Atspi, Gio, GLib  # noqa: E402

TIMEOUT = 90
ATSPI = "org.a11y.atspi."
ROOT = "/org/a11y/atspi/accessible/root"
CHILDLESS_ROLES = ("separator",)
STATES = {"busy": 3, "checked": 4, "editable": 7, "expanded": 10, "focusable": 11, "focused": 12, "pressed": 20,
          "selected": 23, "sensitive": 24}


class Gone(Exception):
    """The widget has been destroyed since it was found."""


def wait_until(condition, what, timeout=TIMEOUT, check=lambda: None):
    """Returns the first true value of condition(). `what` says what was awaited, and may be a function."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while True:
        check()
        try:
            if value := condition():
                return value
        except Gone:
            pass
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(pause)
        pause = min(pause * 1.4, 0.5)


def matches(wanted, text):
    """`wanted` is the whole text, a compiled pattern to search for, or None for anything."""
    return wanted is None or bool(wanted.search(text) if isinstance(wanted, re.Pattern) else wanted == text)


def call(bus, peer, path, interface, method, signature=None, *args):
    try:
        return bus.call_sync(peer, path, interface, method, signature and GLib.Variant(signature, args), None,
                             Gio.DBusCallFlags.NO_AUTO_START, TIMEOUT * 1000, None).unpack()
    except GLib.Error as error:
        raise Gone(error.message) from None


class Node:
    """A widget. Each property but the role asks the program afresh. Searches take a role ("label"), a name, or both."""

    def __init__(self, app, path, parent=None):
        self.app, self.path, self.parent = app, path, parent

    def _call(self, interface, method, *args):
        return call(self.app.bus, self.app.peer, self.path, ATSPI + interface, method, *args)

    def _get(self, interface, name):
        return call(self.app.bus, self.app.peer, self.path, "org.freedesktop.DBus.Properties", "Get", "(ss)",
                    ATSPI + interface, name)[0]

    @property
    def name(self):
        # GTK 4.8 names a button with a mnemonic twice over: "_Open Open".
        name = self._get("Accessible", "Name")
        doubled = "_" in name and re.fullmatch(r"([^_]*)_(.*) (\1\2)", name)
        return doubled[3] if doubled else name

    @property
    def description(self):
        return self._get("Accessible", "Description")

    @property
    def role(self):
        # A widget keeps its role, and no other widget gets its path.
        if self.path not in self.app.roles:
            self.app.roles[self.path] = Atspi.role_get_name(self._call("Accessible", "GetRole")[0])
        return self.app.roles[self.path]

    @property
    def text(self):
        """Of an entry, a label or a text view."""
        return self._call("Text", "GetText", "(ii)", 0, self._get("Text", "CharacterCount"))[0]

    @property
    def children(self):
        return [Node(self.app, path, self) for _, path in self._call("Accessible", "GetChildren")[0]]

    @property
    def extents(self):
        """x, y, width and height within its window."""
        return self._call("Component", "GetExtents", "(u)", 1)[0]

    def has_state(self, state):
        return bool(self._call("Accessible", "GetState")[0][0] >> STATES[state] & 1)

    def scroll_to(self, row):
        """Brings a row of this list into sight, and returns it. The rows must be of one height."""
        scroll_bar = self.parent.children[-1].children[0]

        def is_in_sight():
            _, top, _, height = self.extents
            total, scrolled = (scroll_bar._get("Value", name) for name in ("MaximumValue", "CurrentValue"))
            _, row_top, _, row_height = row.extents
            if total <= height:
                return row_height > 0
            paths = [child.path for child in self.children]
            middle = (paths.index(row.path) + 0.5) * total / len(paths)
            if scrolled + row_height / 4 < middle < scrolled + height - row_height / 4:
                # A hidden row reports the place that it last had, until the list is laid out again.
                return row_top < top + middle - scrolled < row_top + row_height
            call(self.app.bus, self.app.peer, scroll_bar.path, "org.freedesktop.DBus.Properties", "Set", "(ssv)",
                 ATSPI + "Value", "CurrentValue", GLib.Variant("d", middle - height / 2))
        self.app.wait(is_in_sight, "the row to come into sight")
        return row

    def walk(self):
        for child in self.children:
            yield child
            if self.app.roles.get(child.path) not in CHILDLESS_ROLES:
                yield from child.walk()

    def _search(self, role, name):
        return (node for node in self.walk()
                if (role is None or node.role == role) and (name is None or matches(name, node.name)))

    def find(self, role=None, name=None):
        """Waits for the first match."""
        return self.app.wait(lambda: next(self._search(role, name), None), f"{role or 'anything'} named {name!r}")

    def find_all(self, role=None, name=None):
        """The matches as they are now."""
        return self.app.wait(lambda: [list(self._search(role, name))], "the widgets to hold still")[0]

    def names(self, role=None, name=None):
        return self.app.wait(lambda: [[node.name for node in self._search(role, name)]], "the widgets to hold still")[0]

    def wait_gone(self, role=None, name=None):
        self.app.wait(lambda: not next(self._search(role, name), None), f"{role or 'anything'} named {name!r} to go")

    def dump(self, depth=0):
        """The tree as text, less the boxes that only hold things."""
        role, name = self.role, self.name
        shown = role not in ("filler", "panel") or not re.fullmatch(r"((Gtk|Adw)[A-Z]\w+)?", name)
        line = f"{'  ' * depth}{role}: {name!r}\n" if shown else ""
        return line + "".join(child.dump(depth + shown) for child in self.children)

    def activate(self):
        """Runs its first accessible action, without the pointer: the way to press what is inside a popover."""
        assert self._call("Action", "DoAction", "(i)", 0)[0], f"{self.name} refused its action"

    def set_text(self, text):
        """Replaces an entry's text without the keyboard."""
        assert self._call("EditableText", "SetTextContents", "(s)", text)[0]

    def point(self, x=0.5, y=0.5):
        """A place on the screen. A float is a share of the widget's size, and an int is pixels from its corner."""
        seen = [None]

        def settled():
            seen.append(self.app.is_idle() and self.extents)
            return seen[-1] and seen[-1] == seen[-2] and seen[-1][2] > 0 and seen[-1][3] > 0
        self.app.wait(settled, "the widget to be laid out")
        left, top, width, height = seen[-1]
        frame = self
        while frame.parent.parent:
            frame = frame.parent
        _, origin_x, origin_y = self.app.locate(frame)
        return (origin_x + left + (int(x * width) if isinstance(x, float) else x),
                origin_y + top + (int(y * height) if isinstance(y, float) else y))

    def click(self, x=0.5, y=0.5, *, button=1, count=1, hold=None):
        """A real click. `hold` is a key such as "ctrl" or "shift"."""
        self.app.click_at(self.point(x, y), button=button, count=count, hold=hold)
        return self

    def double_click(self, x=0.5, y=0.5):
        return self.click(x, y, count=2)

    def right_click(self, x=0.5, y=0.5):
        return self.click(x, y, button=3)

    def hover(self, x=0.5, y=0.5):
        self.app.xdotool("mousemove", *self.point(x, y))

    def scroll(self, steps, x=0.5, y=0.5, *, hold=None):
        """Turns the wheel: down for positive steps."""
        self.click(x, y, button=5 if steps > 0 else 4, count=abs(steps), hold=hold)

    def drag(self, start, end, *, hold=None):
        """Between two (x, y) places, each as for point()."""
        self.app.drag_between(self.point(*start), self.point(*end), hold=hold)

    def fill(self, text):
        """Clicks an entry and replaces its text, leaving the focus there."""
        self.click()
        self.set_text(text)
        return self
