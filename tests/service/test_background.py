import asyncio
from contextlib import suppress

from app.services.runtime.service import in_background


def test_a_loop_that_swallows_a_cancellation_is_still_stopped():
    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(60)
        await asyncio.sleep(60)

    async def run():
        async with in_background([stubborn()]):
            await asyncio.sleep(0)

    async def stops():
        done, _ = await asyncio.wait([asyncio.create_task(run())], timeout=20)
        return bool(done)

    assert asyncio.run(stops())
