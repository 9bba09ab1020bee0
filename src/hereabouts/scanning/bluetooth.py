"""Bluetooth advertisements, as this machine hears them through bleak."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, TypeVar

from hereabouts.errors import InvalidInputError, UnavailableError
from hereabouts.wire.beacons import APPLE, ibeacon_in
from hereabouts.wire.sightings import Sighting

if TYPE_CHECKING:
    from bleak import BleakScanner
    from bleak.backends.device import BLEDevice
    from bleak.backends.scanner import AdvertisementData

# A minute in a crowd, for while a request is stuck.
_MAX_WAITING = 50_000
# An adapter that was reset or unplugged says nothing, and neither does a quiet room. Starting again suits both.
_RESTART_AFTER_SILENT_WINDOWS = 10
# bleak remembers every address until then, and phones change theirs all day.
_RESTART_AFTER_S = 600

_T = TypeVar("_T")


@contextmanager
def listening(receiver: str, adapter: str | None, window_s: float) -> Iterator[Callable[[], list[Sighting]]]:
    """Gives a function that waits for `window_s`, and returns all that was heard since it last did."""
    try:
        from bleak.exc import BleakError
    except ImportError:
        raise InvalidInputError("Bluetooth needs one more package: pip install bleak") from None

    # bleak needs a running loop, also while the caller waits for the service.
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="bluetooth", daemon=True)
    radio = _Radio(receiver, adapter)

    def run(work: Coroutine[Any, Any, _T]) -> _T:
        try:
            return asyncio.run_coroutine_threadsafe(work, loop).result()
        except (BleakError, OSError, EOFError) as error:
            cause = error.args[0] if isinstance(error, BleakError) and error.args else error
            raise UnavailableError(
                f"cannot scan for Bluetooth ({cause}): check that it is on, and on Linux that BlueZ runs"
            ) from None

    def window() -> list[Sighting]:
        sleep(window_s)
        return run(radio.collect())

    thread.start()
    try:
        run(radio.start())
        yield window
    finally:
        run(radio.stop())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Radio:
    def __init__(self, receiver: str, adapter: str | None) -> None:
        self._receiver, self._adapter = receiver, adapter
        self._scanner: BleakScanner | None = None
        self._heard: deque[Sighting] = deque(maxlen=_MAX_WAITING)
        self._silent_windows, self._started = 0, 0.0

    async def start(self) -> None:
        from bleak import BleakScanner
        from bleak.args.bluez import BlueZScannerArgs

        # Otherwise BlueZ keeps quiet about a packet that says what the one before did.
        bluez = BlueZScannerArgs(filters={"DuplicateData": True})
        if self._adapter:
            bluez["adapter"] = self._adapter
        # macOS would give each device an id that no other receiver knows.
        scanner = BleakScanner(self._note, bluez=bluez, cb={"use_bdaddr": True})
        await scanner.start()
        self._scanner, self._silent_windows, self._started = scanner, 0, monotonic()

    async def stop(self) -> None:
        if scanner := self._scanner:
            self._scanner = None
            await asyncio.gather(scanner.stop(), return_exceptions=True)  # its adapter may be gone

    async def collect(self) -> list[Sighting]:
        self._silent_windows = 0 if self._heard else self._silent_windows + 1
        if self._silent_windows >= _RESTART_AFTER_SILENT_WINDOWS or monotonic() - self._started > _RESTART_AFTER_S:
            await self.stop()
        if self._scanner is None:
            await self.start()
        heard = list(self._heard)
        self._heard.clear()
        return heard

    def _note(self, device: "BLEDevice", advertisement: "AdvertisementData") -> None:
        time, ibeacon = datetime.now(UTC), ibeacon_in(advertisement.manufacturer_data.get(APPLE, b""))
        for name in filter(None, (device.address, ibeacon)):
            self._heard.append(Sighting(self._receiver, name, advertisement.rssi, time))
