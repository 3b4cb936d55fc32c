"""Programs with symbols, traces of samples in them, and a server to fetch them from."""

import re
import struct
import subprocess
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import UUID

import etl_writer
from perf_writer import USER, PerfWriter

BASE = 0x10000000
PID = 100
MMAP2, HAS_BUILD_ID = 10, 1 << 14


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def count_names(cli, *args):
    """The exclusive count of each frame that has one."""
    return Counter({row["name"]: row["exclusive_count"] for row in cli.rows("stacks", *args) if row["exclusive_count"]})


class Pdb:
    """A DLL's PDB, linked by lld-link, and what llvm-pdbutil reads in it: addresses are from the image's base."""

    def __init__(self, folder, source, *, arch="x86_64", debug=True):
        folder.mkdir(exist_ok=True)
        (folder / "shop.cpp").write_text(source)
        run("clang", f"--target={arch}-pc-windows-msvc", "-O1", "-fno-inline", *["-g", "-gcodeview"] * debug, "-c",
            "shop.cpp", "-o", "shop.obj", cwd=folder)
        run("lld-link", "/dll", "/noentry", "/nodefaultlib", "/debug", "/out:shop.dll", "shop.obj", cwd=folder)
        self.path = folder / "shop.pdb"
        text = run("llvm-pdbutil", "dump", "--summary", "--section-headers", "--symbols", "--publics", self.path)
        self.guid, self.age = UUID(re.search(r"GUID: (\S+)", text)[1]), int(re.search(r"Age: (\d+)", text)[1])
        self.key = f"{self.guid.hex.upper()}{self.age:X}"
        sections = [0] + [int(start, 16) for start in re.findall(r"(\w+) virtual address", text)]
        self.procedures = {name: (sections[int(section)] + int(offset), int(size)) for name, section, offset, size in
                           re.findall(r"S_[GL]PROC32 .*?`(.*)`\n.*addr = (\d+):(\d+), code size = (\d+)", text)}
        self.publics = {name: sections[int(section)] + int(offset) for name, section, offset in
                        re.findall(r"S_PUB32 .*?`(.*)`\n +flags = function, addr = (\d+):(\d+)", text)}

    def write_trace(self, path, offsets, name="C:\\build\\shop.pdb"):
        return write_windows_trace(path, offsets, (name, self.guid, self.age))


def write_windows_trace(path, offsets, pdb, size=0x10000, image="C:\\app\\shop.dll"):
    with etl_writer.EtlWriter(path) as etl:
        etl.process(0.1, PID, "app.exe")
        etl.thread(0.1, PID, 101)
        etl.sampling(0.1)
        etl.image(0.2, PID, BASE, size, image, pdb=pdb)
        for number, offset in enumerate(offsets):
            etl.sample(1 + number, 101, BASE + offset)
            etl.stack(1.1 + number, 1 + number, PID, 101, [BASE + offset])
    return path


def write_pdb(path, guid, publics, section_sizes, omap=None):
    """A PDB as lld-link writes none: without section headers as NGEN's, or rearranged as Windows' own.

    `publics` are (name, section, offset), and `omap` is (address in the image, address as linked)."""
    records = b""
    for name, section, offset in publics:
        body = struct.pack("<HIIH", 0x110E, 2, offset, section) + name.encode() + bytes(4 - len(name) % 4 + 2)
        records += struct.pack("<H", len(body)) + body
    section_map = struct.pack("<HH", *[len(section_sizes)] * 2)
    section_map += b"".join(struct.pack("<16xI", size) for size in section_sizes)
    more = struct.pack("<11h", -1, -1, -1, 5 if omap else -1, *[-1] * 7)
    dbi = struct.pack("<iII8xI8I2xH4x", -1, 19990903, 1, 4, 0, 0, len(section_map), 0, 0, 0, len(more), 0, 0x8664)
    streams = [b"", struct.pack("<III", 20000404, 0, 7) + guid.bytes_le, b"", dbi + section_map + more, records,
               b"".join(struct.pack("<II", *entry) for entry in omap or [])]
    blocks, directory = [], struct.pack("<7I", 6, *map(len, streams))
    for stream in filter(None, streams):
        directory += struct.pack("<I", 1 + len(blocks))
        blocks.append(stream)
    blocks += [directory, struct.pack("<I", 1 + len(blocks))]
    head = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
    head += struct.pack("<6I", 512, 1, 1 + len(blocks), len(directory), 0, len(blocks))
    assert max(map(len, blocks)) <= 512
    path.write_bytes(b"".join(block.ljust(512, b"\0") for block in [head, *blocks]))
    return path


class Library:
    """A shared library as `whole`, `stripped` and `debug`, and what binutils reads in it."""

    def __init__(self, folder, source, *flags):
        folder.mkdir(exist_ok=True)
        self.whole, self.stripped, self.debug = folder / "whole", folder / "stripped", folder / "debug"
        run("g++", "-shared", "-fPIC", "-O1", "-fno-inline", "-Wl,--build-id", *flags, "-xc++", "-", "-o", self.whole,
            input=source)
        run("objcopy", "--only-keep-debug", self.whole, self.debug)
        run("strip", self.whole, "-o", self.stripped)
        text = run("readelf", "-Wnl", self.whole)
        self.build_id = re.search(r"Build ID: (\w+)", text)[1]
        offset, address, size = (int(number, 16) for number in
                                 re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", text).groups())
        self.offset, self.address = offset & ~0xFFF, address & ~0xFFF
        self.size = (address + size + 0xFFF & ~0xFFF) - self.address
        self.functions = {name: (int(start, 16), int(size, 16)) for start, size, name in
                          re.findall(r"(\w+) (\w+) [tTW] ([^(\n]+)", run("nm", "-SC", self.whole))}

    def map(self, perf, at, path, build_id=None):
        identity = bytes.fromhex(self.build_id if build_id is None else build_id)
        body = struct.pack("<iiQQQI20s8x", PID, PID, BASE + self.address, self.size, self.offset, len(identity),
                           identity)
        perf.side_band(at, MMAP2, body + str(path).encode() + b"\0", PID, PID, misc=USER | HAS_BUILD_ID)

    def write_trace(self, path, mapped, addresses=None, build_id=None):
        """A sample in each function, or at each address. `mapped` is the library's path in the trace."""
        with PerfWriter(path) as perf:
            perf.comm(None, PID, PID, "shop")
            self.map(perf, None, mapped, build_id)
            for number, address in enumerate(addresses or [start for start, _ in self.functions.values()]):
                perf.sample(1 + number, PID, PID, [BASE + address])
        return path


class Server:
    """Serves `files`: by path, bytes or a function that gets the handler. `asked` has the paths requested."""

    def __init__(self):
        self.files, self.asked, self.ending = {}, [], threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.asked.append(self.path)
                content = server.files.get(self.path)
                if callable(content):
                    return content(self)
                self.send_response(404 if content is None else 200)
                self.send_header("Content-Length", str(len(content or b"")))
                self.end_headers()
                self.wfile.write(content or b"")

            def log_message(self, *args):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *exception):
        self.ending.set()
        self.http.shutdown()
        self.http.server_close()


SHOP = """
namespace shop {
struct Cart { Cart(); int total(int); int items; };
Cart::Cart() : items(3) {}
int Cart::total(int price) { return items * price + 7; }
}
static int discount(int price) { return price * price / 3; }
extern "C" int checkout(int price) { return shop::Cart().total(discount(price)) + 1; }
"""
