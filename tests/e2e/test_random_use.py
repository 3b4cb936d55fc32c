"""Clicks, types and resizes at random in every kind of view, then closes every trace.

It fails on any GTK warning (see App.quit) and on a trace that is not freed. TRACELARK_SEED and TRACELARK_STEPS choose
another or a longer walk; a failure prints the steps that led to it.

The walk cannot start a collection, write a file elsewhere or use the network. It runs a copy of the program that has
no collector beside it or on its PATH, stays inside the views and their menus, closes every dialog before the next
step, and types no "/". Its environment names no symbol server, and its settings offer no public one.
"""

import os
import random
import re
import shutil

from desktop import APP, REPRESENTATIVE_VIEWS
from preload import preload_variables
from programs import BUILD
from timeline_scene import write_busy_shop

SEED = int(os.environ.get("TRACELARK_SEED", 1))
STEPS_PER_VIEW = int(os.environ.get("TRACELARK_STEPS", 10))
# Ctrl+E and Ctrl+S are left out: they open a file chooser, which would end the check for leaks.
KEYS = """Tab shift+Tab Return space Escape Up Down Left Right Home End Page_Down Page_Up shift+Down ctrl+a ctrl+c
    ctrl+f ctrl+b ctrl+d shift+Up ctrl+1 ctrl+2 ctrl+3 ctrl+Tab ctrl+shift+g F2 F3 F4 F5 F7 Menu Delete BackSpace
    alt+Left alt+Right alt+Down alt+a alt+d alt+e alt+g alt+h alt+i alt+l alt+n alt+s alt+t alt+u alt+v alt+x
    alt+z ctrl+t ctrl+6""".split()
TEXTS = ["GET", "w", "ssdd", "m", "p", "12.5", "(", "C:\\Users\\", "a|b", "[ThreadID > 1]", "SELECT 1", "*", '"']


class RandomUser:
    def __init__(self, app, seed):
        self.app, self.random = app, random.Random(seed)
        self.window = app.locate(app.window)[0]
        self.tabs = app.find(name="Tabs")
        self.outside = [each for each in app.window.walk() if each.has_state("focusable") and each.extents[1] < 40]

    def send(self, *commands):
        print(*commands)
        self.app.xdotool(*commands)

    def choose_point(self):
        """Below the tab bar, and clear of the sidebar's handle and of the window's edges."""
        left, top, width, height = self.tabs.extents
        x = self.random.randrange(left + 20, left + width - 5)
        y = self.random.randrange(top + height + 10, self.app.window.extents[3] - 5)
        return "mousemove", "--window", self.window, x, y

    def click(self):
        self.send(*self.choose_point(), "click", "--repeat", self.random.choice([1, 1, 2]), "--delay", 5, 1)

    def use_menu(self):
        self.send(*self.choose_point(), "click", "--delay", 5, 3)
        self.close_dialogs()
        self.send("key", *["Down"] * self.random.randrange(8), self.random.choice(["Return", "Return", "Escape"]))

    def drag(self):
        self.send(*self.choose_point(), "mousedown", 1, *self.choose_point(), *self.choose_point(), "mouseup", 1)

    def scroll(self):
        self.send(*self.choose_point(), "click", "--repeat", 3, "--delay", 5, self.random.choice([4, 5]))

    def press_key(self):
        self.send("key", self.random.choice(KEYS))

    def type_text(self):
        self.send("type", "--delay", 2, "--", self.random.choice(TEXTS))

    def resize(self):
        self.send("windowsize", self.window, self.random.randrange(700, 1600), self.random.randrange(450, 1000))

    def close_dialogs(self):
        """Asking for the windows also lets the program catch up with the input."""
        def only_main_window():
            if dialogs := self.app.children[1:]:
                if any(each.find_all("push button", re.compile("^(Open|Save|Select)$")) for each in dialogs):
                    print("a file chooser opened")
                    self.app.allow_file_chooser_faults()
                self.app.key("Escape")
            return len(self.app.children) == 1
        self.app.wait(only_main_window, "the dialogs to close")
        self.app.xdotool("windowfocus", self.window)

    def step(self):
        self.random.choice([self.click] * 3 + [self.press_key] * 3 + [self.use_menu] * 2 +
                           [self.drag, self.scroll, self.type_text, self.resize])()
        self.close_dialogs()
        if any(each.has_state("focused") for each in self.outside):
            self.click()
            self.close_dialogs()

    def use_view(self, row):
        """The sidebar is hidden meanwhile, so that no key can lead to other folders."""
        print("view", row.name)
        self.app.resize(1100, 900)
        self.app.wait(lambda: self.app.window.extents[3] > 850, "the window to grow")
        row.parent.scroll_to(row).double_click()
        self.app.view(row.name)
        self.app.action("win.show-sidebar")
        for _ in range(STEPS_PER_VIEW):
            self.step()
        self.send("key", "Escape", "Escape", "Escape")
        self.close_dialogs()
        self.app.action("win.show-sidebar")


def test_random_use_warns_of_nothing_and_frees_every_trace(launch, tmp_path):
    for folder in "traces", "bin":
        (tmp_path / folder).mkdir()
    write_busy_shop(tmp_path / "traces/shop.etl", 300)
    (tmp_path / "bin/xdotool").symlink_to(shutil.which("xdotool"))
    settings = tmp_path / "private/home/.config/glib-2.0/settings/keyfile"
    settings.parent.mkdir(parents=True)
    settings.write_text("[org/tracelark/Tracelark]\noffer-public-symbol-servers=false\n")
    app = launch(tmp_path / "traces/shop.etl", program=shutil.copy(APP, tmp_path / "bin"),
                 env={"PATH": str(tmp_path / "bin"), "GSETTINGS_SCHEMA_DIR": str(BUILD / "data"),
                      **preload_variables("ignore-motion-events")})
    app.view("Overview")
    app.action("win.open-sample")
    app.view("Requests")
    assert len(app.list_open_archives()) >= 2
    rows = [row for row in app.find(name="Traces").children if row.name in REPRESENTATIVE_VIEWS]
    assert [row.name for row in rows].count("Timeline") == 2
    user = RandomUser(app, SEED)
    for row in user.random.sample(rows, len(rows)):
        user.use_view(row)

    app.action("win.close-trace")
    app.action("win.close-trace")
    app.find("label", "Open a Trace")
    app.wait_traces_freed()
