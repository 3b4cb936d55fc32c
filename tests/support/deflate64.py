"""Writes zips whose member is compressed with Deflate64, which Python's zipfile cannot."""

import struct
import zlib


def without_matches(data, level=9):
    """Deflate of literals alone, in stored or dynamic blocks, which means the same as Deflate64."""
    packer = zlib.compressobj(level, wbits=-15, strategy=zlib.Z_HUFFMAN_ONLY)
    return packer.compress(data) + packer.flush()


def with_far_matches(data, distance):
    """One block of fixed codes, in which every run that repeats from `distance` back (above 49,152) is a match."""
    def low_first(value, count):
        return f"{value:0{count}b}"[::-1]

    def code(symbol):
        first, value, count = next(row for row in [(280, 0xC0, 8), (256, 0, 7), (144, 0x190, 9), (0, 0x30, 8)]
                                   if symbol >= row[0])
        return f"{value + symbol - first:0{count}b}"

    bits, at = ["110"], 0
    while at < len(data):
        run = 0
        while at >= distance and run < 65538 and at + run < len(data) and data[at + run] == data[at + run - distance]:
            run += 1
        bits.append(code(285) + low_first(run - 3, 16) + "11111" + low_first(distance - 49153, 14) if run >= 3
                    else code(data[at]))
        at += run if run >= 3 else 1
    text = "".join(bits) + code(256)
    return int(text[::-1], 2).to_bytes((len(text) + 7) // 8, "little")


def zipped(name, data, packed, descriptor=False):
    name, sums = name.encode(), struct.pack("<III", zlib.crc32(data), len(packed), len(data))
    head, sizes = struct.pack("<HHHI", 21, 8 * descriptor, 9, 0x21 << 16), struct.pack("<HH", len(name), 0)
    member = b"PK\3\4" + head + (bytes(12) if descriptor else sums) + sizes + name + packed
    member += (b"PK\7\x08" + sums) * descriptor
    directory = b"PK\1\2\x15\0" + head + sums + sizes + bytes(14) + name
    return member + directory + b"PK\5\6" + struct.pack("<4HIIH", 0, 0, 1, 1, len(directory), len(member), 0)
