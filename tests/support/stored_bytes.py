"""Searches all that a file holds, without Tracelark: its own bytes, and those of every zstd frame in it."""

import ctypes
import sqlite3
from contextlib import closing

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_getFrameContentSize.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_size_t


def decompress(frame):
    size = ZSTD.ZSTD_getFrameContentSize(frame, ctypes.c_size_t(len(frame)))
    out = ctypes.create_string_buffer(size)
    assert ZSTD.ZSTD_decompress(out, ctypes.c_size_t(size), frame, ctypes.c_size_t(len(frame))) == size
    return out.raw


def read_everything(path):
    pieces = [path.read_bytes()]
    if pieces[0].startswith(b"SQLite"):
        with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as archive:
            for table, in archive.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                for row in archive.execute(f'SELECT * FROM "{table}"'):
                    pieces += [cell.encode() for cell in row if isinstance(cell, str)]
                    pieces += [decompress(cell) for cell in row if isinstance(cell, bytes) and cell[:4] == ZSTD_MAGIC]
    return b"\xff".join(pieces)


def find_stored(path, texts):
    """Those of the texts that the file holds, in UTF-8 or UTF-16."""
    data = read_everything(path)
    return [text for text in texts if text.encode() in data or text.encode("utf-16-le") in data]
