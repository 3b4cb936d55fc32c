"""Drives the table widget and the Events view."""

import re


class Grid:
    """A table widget. Rows are those laid out, from the top; cells are found by their column's title."""

    def __init__(self, node):
        self.node, self.app = node, node.app

    def _headings(self):
        # GTK 4.8 reports no role for a column's header.
        return next(child for child in self.node.children if child.name == "Column Titles").children

    def titles(self):
        return self.app.wait(lambda: [[each.name for each in self._headings()]], "the titles to hold still")[0]

    def heading(self, title):
        return self.app.wait(lambda: next((each for each in self._headings() if each.name == title), None), title)

    def _row_nodes(self):
        return [child for child in self.node.children if child.role == "table row"]

    def column(self, title):
        index = self.titles().index(title)
        return [cells[index] for cells in (row.name.split("\t") for row in self._row_nodes()) if index < len(cells)]

    def wait_titles(self, titles):
        self.app.wait(lambda: self.titles() == titles, f"the columns {titles}")

    def wait_column(self, title, values):
        """Until the column starts with these values."""
        values = list(map(str, values))
        self.app.wait(lambda: title in self.titles() and self.column(title)[:len(values)] == values,
                      f"{values} under {title}")

    def selected(self):
        return [row.name for row in self._row_nodes() if row.has_state("selected")]

    def wait_selected(self, *patterns):
        """Until the selected rows in sight are one for each pattern."""
        def found():
            rows = self.selected()
            return len(rows) == len(patterns) and all(map(re.search, patterns, rows))
        self.app.wait(found, f"the selection {patterns}")

    def point(self, row, title):
        node = self.app.wait(lambda: self._row_nodes()[row:], f"row {row}")[0]
        return self.heading(title).point(12)[0], node.point()[1]

    def click(self, row, title, **options):
        self.app.click_at(self.point(row, title), **options)

    def choose(self, row, title, *items):
        """From the cell's context menu."""
        self.click(row, title, button=3)
        for item in items:
            self.app.menu(item)
        self.node.wait_gone("menu")


class EventsView:
    """Opens the Events tab of the first open trace."""

    def __init__(self, app):
        self.app, self.node = app, app.open_view("Events")
        self.types = Grid(self.node.find("table", "Event Types"))
        self.table = Grid(self.node.find("table", "Matching Events"))

    def box(self, label):
        return self.node.find("text", label)

    def enter(self, label, text):
        self.box(label).fill(text)
        self.app.key("Return")

    def wait_text(self, label, text):
        box = self.box(label)
        self.app.wait(lambda: box.text == text, f"{text!r} in {label}")

    def filter_types(self, pattern):
        return self.node.find(name="Filter").fill(pattern)

    def type_row(self, name):
        return self.types.node.find("table row", re.compile(f"^{re.escape(name)}\t"))

    def show(self, pattern, count):
        """Selects the types that match, and waits for their rows."""
        self.filter_types(pattern)
        self.app.key("Tab", "ctrl+a", "F5")
        self.wait_count(count)

    def wait_status(self, pattern):
        return self.node.find("label", re.compile(pattern)).name

    def wait_count(self, count):
        self.wait_status(f"^{count:,} of [0-9,]+ events?")

    def wait_detail(self, *texts):
        pane = self.box("Fields")
        self.app.wait(lambda: all(text in pane.text for text in texts), f"{texts} among the details")

    def menu(self, *items):
        self.node.find("push button", "Events Menu").click()
        for item in items:
            self.app.menu(item)
