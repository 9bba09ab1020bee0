"""Recognising a tag among strangers."""

import base64
import random
import tracemalloc

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from app.services.sighting.tag_index import TagIndex, parse_irk
from app.storage.tags import Enrolled
from hereabouts import Tag
from hereabouts.wire.transmitters import spellings
from tests.sightings.home import IRK, PRIVATE_ADDRESS

KEY = bytes.fromhex(IRK)


def index_of(keys):
    return TagIndex({str(n): Enrolled(n, Tag(device=str(n)), key) for n, key in enumerate(keys)})


def private_address(rng, key):
    prand = bytes([0x40 | rng.getrandbits(6)]) + rng.randbytes(2)
    return (prand + Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(bytes(13) + prand)[13:]).hex()


@pytest.mark.parametrize("key", [KEY, KEY[::-1]])
@pytest.mark.parametrize("spell", [bytes.hex, lambda key: key.hex(":").upper(), lambda k: base64.b64encode(k).decode()])
def test_the_specifications_sample_resolves_however_its_key_is_written(key, spell):
    ids = {PRIVATE_ADDRESS, "7081940dfbaa", f"irk:{IRK}", f"IRK:{KEY[::-1].hex().upper()}"}
    assert index_of([parse_irk(spell(key))]).owners(ids | {"70:81:94:0d:fb:ab", "irk:" + "0" * 32}).keys() == ids


def test_each_private_address_goes_to_its_own_key_also_when_it_is_remembered():
    rng = random.Random(0)
    keys = [rng.randbytes(16) for _ in range(20)]
    index, owners = index_of(keys[:10]), {private_address(rng, keys[n % 20]): n % 20 for n in range(400)}
    for _ in range(2):
        assert {address: tag.pk for address, tag in index.owners(owners).items()} == {
            address: n for address, n in owners.items() if n < 10
        }


def test_a_flood_of_strangers_leaves_little_and_no_address():
    rng, index, cached = random.Random(0), index_of([KEY]), set(spellings)
    index.owners({PRIVATE_ADDRESS})
    tracemalloc.start()
    try:
        for _ in range(80):
            index.owners({"5a" + rng.randbytes(5).hex() for _ in range(1_000)})
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 2.5e6
    assert set(spellings) <= cached
