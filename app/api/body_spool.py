"""Where large bodies lie while they arrive and wait for their turn: some in memory, and the rest on disk.

So a slow sender holds nothing that another needs.
"""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from hereabouts.errors import UnavailableError

MEMORY_BYTES = 32 * 2**20
TOTAL_BYTES = 2 * 2**30
SILENCE_S = 60

_writing = ThreadPoolExecutor(1, "body-spool")


class _Body:
    def __init__(self, file: SpooledTemporaryFile[bytes]) -> None:
        self.file = file
        self.deadline = asyncio.timeout(SILENCE_S)
        self.bytes = self.bytes_in_memory = 0
        self.dropped = False


class Spool:
    """Its files have no names, so nothing of them is left if the process is killed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._arriving: list[_Body] = []
        self._bytes = self._bytes_in_memory = 0

    @asynccontextmanager
    async def holding(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[IO[bytes]]:
        """A file with all of the chunks, open at its end."""
        body = _Body(SpooledTemporaryFile(dir=str(self._folder)))  # noqa: SIM115 (closing can fail on a full disk)
        try:
            await self._receive(body, chunks)
            yield body.file
        finally:
            self._forget(body)
            with suppress(OSError):
                body.file.close()

    async def _receive(self, body: _Body, chunks: AsyncIterator[bytes]) -> None:
        self._arriving.append(body)
        try:
            async with body.deadline:
                async for chunk in chunks:
                    await self._append(body, chunk)
                    self._make_room()
                    if body.dropped or body.deadline.expired():
                        raise TimeoutError
                    body.deadline.reschedule(asyncio.get_running_loop().time() + SILENCE_S)
        except TimeoutError:
            cause = "too many large bodies are on their way" if body.dropped else f"the body paused for {SILENCE_S} s"
            raise UnavailableError(f"{cause}: send it again") from None
        except OSError as error:
            raise UnavailableError(f"the disk cannot hold the body ({error.strerror}): try again later") from None
        finally:
            self._arriving.remove(body)

    async def _append(self, body: _Body, chunk: bytes) -> None:
        fits_memory = body.bytes == body.bytes_in_memory and self._bytes_in_memory + len(chunk) <= MEMORY_BYTES
        body.bytes += len(chunk)
        self._bytes += len(chunk)
        if fits_memory:
            body.bytes_in_memory += len(chunk)
            self._bytes_in_memory += len(chunk)
            body.file.write(chunk)
        else:
            await asyncio.get_running_loop().run_in_executor(_writing, self._write_to_disk, body, chunk)
            self._bytes_in_memory -= body.bytes_in_memory
            body.bytes_in_memory = 0

    def _write_to_disk(self, body: _Body, chunk: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        body.file.rollover()
        body.file.write(chunk)
        body.file.flush()

    def _make_room(self) -> None:
        """The bodies that have been arriving the longest give way, so that stalled ones cannot keep others out."""
        for body in self._arriving:
            if self._bytes <= TOTAL_BYTES:
                return
            if not (body.dropped or body.deadline.expired()):
                body.dropped = True
                body.deadline.reschedule(0)
                self._forget(body)

    def _forget(self, body: _Body) -> None:
        self._bytes -= body.bytes
        self._bytes_in_memory -= body.bytes_in_memory
        body.bytes = body.bytes_in_memory = 0
