"""The notes and views that an archive carries, as the text that docs/format.md describes."""

import sqlite3
from contextlib import closing


def set_investigation(path, text):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM facts WHERE name = 'Investigation'")
        database.execute("INSERT INTO facts SELECT count(*), 0, 'Investigation', ? FROM facts", [text])


def get_investigation(path):
    with closing(sqlite3.connect(path)) as database:
        return "".join(text for text, in database.execute("SELECT value FROM facts WHERE name = 'Investigation'"))
