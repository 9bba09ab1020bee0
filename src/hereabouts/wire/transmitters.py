"""One spelling for each transmitter."""

import re
from functools import lru_cache

from hereabouts.errors import InvalidInputError

_MAC_ADDRESS = re.compile(r"[0-9a-fA-F]{2}(?:[:.-]?[0-9a-fA-F]{2}){5}")
_NAME = re.compile(r"[^\W_][^\x00-\x1f\x7f]{0,63}")


def is_mac_address(spelling: str) -> bool:
    return bool(_MAC_ADDRESS.fullmatch(spelling))


def is_name(spelling: str) -> bool:
    return bool(_NAME.fullmatch(spelling))


@lru_cache(maxsize=2**16)
def canonical_id(spelling: str) -> str:
    """A MAC address as `02:00:00:00:00:0a`, or any other name as it is."""
    if is_mac_address(spelling):
        return bytes.fromhex(re.sub(r"[:.-]", "", spelling)).hex(":")
    if is_name(spelling):
        return spelling
    raise InvalidInputError(
        f"{spelling[:80]!r} is no transmitter id: "
        "give a MAC address, or a name (64 characters at most, with a letter or digit first)"
    )


def opts_out(ssid: str | None) -> bool:
    """Its owner has asked that the network be on no map."""
    return ssid is not None and ssid.endswith("_nomap")
