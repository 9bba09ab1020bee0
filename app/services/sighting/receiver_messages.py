"""Hands on what another maker's receivers have said."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from app.formats.receivers.heard import Heard
from app.services.runtime.service import Service
from app.services.sighting import sightings
from app.services.site import Site
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_BATCH
from hereabouts.wire.sightings import SightingReceipt


async def take(service: Service, site: Site, key_id: str, source: str, heard: Heard) -> SightingReceipt:
    total = SightingReceipt(0, heard.malformed)
    if heard.malformed:
        sightings.count_malformed(service, site, source, heard.malformed)
    uncounted = heard.aliases.copy()
    for start in range(0, len(heard.sightings), MAX_BATCH):
        batch = heard.sightings[start : start + MAX_BATCH]
        aliases = uncounted & Counter(each.receiver for each in batch)
        uncounted -= aliases
        receipt = await sightings.take(service, site, key_id, batch, aliases)
        total.accepted += receipt.accepted
        total.ignored += receipt.ignored
        await asyncio.sleep(0)  # requests get their turn
    # Last, so that a will outlasts the sightings that came before it.
    for receiver, online in heard.online.items():
        await sightings.note_receiver(service, site, receiver, online)
    return total


@contextmanager
def counting_refusal(service: Service, site: Site, source: str) -> Iterator[None]:
    """For a whole post that cannot be read. A gateway shows nobody its answer."""
    try:
        yield
    except InvalidInputError:
        sightings.count_malformed(service, site, source)
        raise
