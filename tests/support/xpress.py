"""A compressor for the plain LZ77 "Xpress" of MS-XCA, for fixtures."""

import struct

WINDOW = 8192


def _items(data):
    """Literal bytes, and (distance, length) pairs for what repeats."""
    seen, at = {}, 0
    while at < len(data):
        key = data[at:at + 3]
        before = seen.get(key) if len(key) == 3 else None
        seen[key] = at
        if before is None or at - before > WINDOW:
            yield data[at]
            at += 1
            continue
        length = 3
        while at + length < len(data) and data[before + length] == data[at + length]:
            length += 1
        yield at - before, length
        at += length


def compress(data):
    out, flags, used, flags_at, nibble_at = bytearray(4), 0, 0, 0, None
    for item in _items(bytes(data)):
        flags, used = flags << 1 | isinstance(item, tuple), used + 1
        if isinstance(item, int):
            out.append(item)
        else:
            distance, length = item
            out += struct.pack("<H", (distance - 1) << 3 | min(length - 3, 7))
            if length >= 10 and nibble_at is None:
                nibble_at = len(out)
                out.append(min(length - 10, 15))
            elif length >= 10:
                out[nibble_at] |= min(length - 10, 15) << 4
                nibble_at = None
            if length >= 25:
                out.append(min(length - 25, 255))
            if length >= 280:
                out += struct.pack("<H", length - 3) if length - 3 < 65536 else struct.pack("<HI", 0, length - 3)
        if used == 32:
            struct.pack_into("<I", out, flags_at, flags)
            flags, used, flags_at = 0, 0, len(out)
            out += bytes(4)
    struct.pack_into("<I", out, flags_at, flags << (32 - used) | (1 << (32 - used)) - 1)
    return bytes(out)
