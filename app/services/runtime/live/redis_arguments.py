"""A script's arguments as one, each part after its length. The client takes microseconds for each argument."""

import struct
from collections.abc import Iterator, Sequence

_LENGTH = struct.Struct("<I")

# Gives a script its `args`, and `part`, which writes a value, or none, as `parts_of` reads it.
UNJOIN = """
local args, at = {}, 1
while at <= #ARGV[1] do args[#args + 1], at = struct.unpack('<I4c0', ARGV[1], at) end
local function part(value) return struct.pack('<I4', #(value or '')) .. (value or '') end
"""


def joined(parts: Sequence[bytes]) -> bytes:
    return b"".join([piece for part in parts for piece in (_LENGTH.pack(len(part)), part)])


def parts_of(whole: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(whole):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(whole, end)[0]
        yield whole[start:end]
