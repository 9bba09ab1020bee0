"""Which enrolled tag an address belongs to. Nothing here keeps a stranger's address."""

import base64
import binascii
import re
import time
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from app.storage.tags import Enrolled
from hereabouts.wire.transmitters import IRK_PREFIX, is_mac_address

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers import Cipher, modes

_IBEACON_PREFIX = "ibeacon:"
_IRK_BYTES = 16
_SEPARATORS = str.maketrans("", "", ":.-")
_HEX_KEY = re.compile(r"[0-9a-fA-F]{32}")
# Private addresses change about every quarter of an hour.
_REMEMBER_S = 900
_MAX_REMEMBERED = 20_000


def spelled(address: str) -> str:
    """As `canonical_id` spells it, but without its cache, and an iBeacon's name in lower case."""
    if is_mac_address(address):
        return bytes.fromhex(address.translate(_SEPARATORS)).hex(":")
    return lower if (lower := address.lower()).startswith((_IBEACON_PREFIX, IRK_PREFIX)) else address


def rotates(address: str) -> bool:
    """Whether a `spelled` address has the form of a resolvable private one."""
    return len(address) == len("00:00:00:00:00:00") and address[0] in "4567" and is_mac_address(address)


def parse_irk(text: str) -> bytes | None:
    """From hex digits, or from base64 as Home Assistant shows it."""
    text = text.strip()
    text = text[len(IRK_PREFIX) :] if text.lower().startswith(IRK_PREFIX) else text
    if _HEX_KEY.fullmatch(digits := text.translate(_SEPARATORS)):
        return bytes.fromhex(digits)
    try:
        key = base64.b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        return None
    return key if len(key) == _IRK_BYTES else None


def both_orders(irk: bytes) -> tuple[bytes, bytes]:
    """Pairing sends a key backwards, and tools differ in which way they show it."""
    return irk, irk[::-1]


class TagIndex:
    def __init__(self, enrolled: dict[str, Enrolled]) -> None:
        self.by_device = enrolled
        # By a hash that is salted anew in each process, and None for a stranger.
        self._resolved: dict[int, Enrolled | None] = {}
        self._forget_at = 0.0

    @cached_property
    def by_pk(self) -> dict[int, Enrolled]:
        return {each.pk: each for each in self.by_device.values()}

    def owners(self, ids: Collection[str]) -> dict[str, Enrolled]:
        """The tag of each id that has one."""
        known, found, unresolved = self._by_address, dict[str, Enrolled](), dict[str, str]()
        self.forget_if_due()
        for given in ids:
            if owner := known.get(given) or known.get(address := spelled(given)):
                found[given] = owner
            elif self._ciphers and rotates(address):
                if hash(address) not in self._resolved:
                    unresolved[given] = address
                elif owner := self._resolved[hash(address)]:
                    found[given] = owner
        if unresolved:
            resolved = self._resolve(list(unresolved.values()))
            self._resolved.update({hash(address): resolved.get(address) for address in unresolved.values()})
            found |= {given: resolved[address] for given, address in unresolved.items() if address in resolved}
        return found

    def forget_if_due(self) -> None:
        if (now := time.monotonic()) > self._forget_at or len(self._resolved) > _MAX_REMEMBERED:
            self._resolved, self._forget_at = {}, now + _REMEMBER_S

    def _resolve(self, addresses: Sequence[str]) -> dict[str, Enrolled]:
        """The library takes microseconds for each key and address. So one pass of each key's cipher over all addresses
        picks those that are worth asking it about."""
        from bluetooth_data_tools import resolve_private_address

        octets = np.frombuffer(bytes.fromhex("".join(addresses).replace(":", "")), np.uint8).reshape(-1, 6)
        blocks = np.pad(octets[:, :3], ((0, 0), (_IRK_BYTES - 3, 0))).tobytes()
        endings, resolved = octets[:, 4:].copy().view(np.uint16)[:, 0], {}
        for cipher, owner in self._ciphers:
            hashes = np.frombuffer(cipher.encryptor().update(blocks), np.uint16)[7::8]
            for number in (hashes == endings).nonzero()[0].tolist():
                if resolve_private_address(cipher, addresses[number]):
                    resolved[addresses[number]] = owner
        return resolved

    @cached_property
    def _by_address(self) -> dict[str, Enrolled]:
        known = {address: each for each in self.by_device.values() for address in each.tag.addresses}
        return known | {IRK_PREFIX + key.hex(): each for key, each in self._keys}

    @cached_property
    def _keys(self) -> list[tuple[bytes, Enrolled]]:
        return [(key, each) for each in self.by_device.values() if each.irk for key in both_orders(each.irk)]

    @cached_property
    def _ciphers(self) -> "list[tuple[Cipher[modes.ECB], Enrolled]]":
        if not self._keys:
            return []
        from bluetooth_data_tools import get_cipher_for_irk  # a site without keys is spared OpenSSL

        return [(get_cipher_for_irk(key), each) for key, each in self._keys]
