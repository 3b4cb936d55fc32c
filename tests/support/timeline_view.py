"""Drives the tracks of a timeline, in the Timeline view or above the rows of Events."""

import re

NAMES = -60  # pixels from a row's plot to a place in its name


class Tracks:
    """Rows are those in sight, from the top. A row's extents are those of its plot."""

    def __init__(self, view):
        self.view, self.app, self.node = view, view.app, view.find("list", "Tracks")
        self.node.find("list item")
        self.wait_read()

    def wait_read(self):
        """Tracks are read when they first come into sight, and may then move those below them."""
        self.app.wait(lambda: not self.node.has_state("busy"), "the tracks in sight to be read")

    def names(self):
        self.wait_read()
        return self.node.names("list item")

    def row(self, name):
        self.node.find("list item", name)
        self.wait_read()
        return self.node.find("list item", name)

    def wait_names(self, names):
        self.app.wait(lambda: self.names() == names, f"the tracks {names}")

    def wait_current(self, name):
        self.app.wait(lambda: self.row(name).has_state("selected"), f"{name} to be the current track")

    def click_name(self, name):
        self.row(name).click(NAMES, 10)

    def wait_range(self, test):
        """Until test(start, end) holds for the ms in view, which it returns. Only the Timeline view tells them."""
        def found():
            label = self.view.find("label", re.compile("^In view: ")).name
            match = re.match(r"In view: ([\d,.]+) ms to ([\d,.]+) ms", label)
            times = match and [float(each.replace(",", "")) for each in match.groups()]
            return times and test(*times) and times
        return self.app.wait(found, "another range")

    def wait_details(self, *texts):
        details = self.view.find(name="Details")
        self.app.wait(lambda: set(texts) <= set(details.names("label")), f"{texts} among the details")
