"""One spelling for each transmitter."""

import re
from collections.abc import Callable

from hereabouts.errors import InvalidInputError

_MAC_ADDRESS = re.compile(r"[0-9a-fA-F]{2}(?:[:.-]?[0-9a-fA-F]{2}){5}")
_NAME = re.compile(r"[^\W_][^\x00-\x1f\x7f]{0,63}")
# ESPresense names a phone by its identity resolving key, with which anyone can recognise it.
IRK_PREFIX = "irk:"
_KEY_ID = re.compile(rf"(?<![a-z]){IRK_PREFIX}[\w+/=:.-]*", re.IGNORECASE)
_REMEMBERED_SPELLINGS = 2**16


def is_mac_address(spelling: str) -> bool:
    return bool(_MAC_ADDRESS.fullmatch(spelling))


def is_name(spelling: str) -> bool:
    return bool(_NAME.fullmatch(spelling))


def holds_key(text: str) -> bool:
    return bool(_KEY_ID.search(text))


def without_keys(text: str) -> str:
    """For a message."""
    return _KEY_ID.sub(f"{IRK_PREFIX}…", text)


class _Spellings(dict[str, str]):
    """It is asked for every reading, and `lru_cache` takes half as long again."""

    def __missing__(self, spelling: str) -> str:
        if len(self) >= _REMEMBERED_SPELLINGS:
            self.clear()
        self[spelling] = canonical = _respelled(spelling)
        return canonical


spellings = _Spellings()
# A MAC address as `02:00:00:00:00:0a`, or any other name as it is.
canonical_id: Callable[[str], str] = spellings.__getitem__


def _respelled(spelling: str) -> str:
    if is_mac_address(spelling):
        return bytes.fromhex(re.sub(r"[:.-]", "", spelling)).hex(":")
    if holds_key(spelling):
        raise InvalidInputError(
            f"an id with `{IRK_PREFIX}` is a device's secret key, and no transmitter id: enrol that device as a tag"
        )
    if is_name(spelling):
        return spelling
    raise InvalidInputError(
        f"{spelling[:80]!r} is no transmitter id: "
        "give a MAC address, or a name (64 characters at most, with a letter or digit first)"
    )


def opts_out(ssid: str | None) -> bool:
    """Its owner has asked that the network be on no map."""
    return ssid is not None and ssid.endswith("_nomap")
