"""How much louder a tracked device is than those that the map was learned from. Tags differ by 10 dB and more."""

from dataclasses import replace

from msgspec import Struct

from app.positioning.observation import Observation

# The usual gain, 0, counts as so many scans, and the estimate remembers no more than this many.
USUAL_SCANS, MAX_SCANS = 2, 120
# The map itself is off by about this much in places, so a gain that is no larger is mostly left alone.
MAP_ERROR_DB = 3.0
# The likeliest cell is chosen to fit the scan, and so hides about half of its excess.
HIDDEN_TIMES = 2.0


class Gain(Struct, array_like=True, frozen=True, gc=False):
    mean_db: float = 0.0
    scans: float = 0.0

    @property
    def applied_db(self) -> float:
        return self.mean_db**3 / (self.mean_db**2 + MAP_ERROR_DB**2)

    def levelled(self, scan: Observation) -> Observation:
        if not (by_db := round(self.applied_db, 1)):
            return scan
        wifi, ble = ({address: dbm - by_db for address, dbm in each.items()} for each in (scan.wifi, scan.ble))
        return replace(scan, wifi=wifi, ble=ble)

    def learned(self, excess_db: float, weight: float) -> "Gain":
        """From a levelled scan that was still so much louder than the map."""
        scans = min(self.scans + weight, MAX_SCANS)
        shown_db = self.applied_db + HIDDEN_TIMES * excess_db
        return Gain(self.mean_db + (shown_db - self.mean_db) * weight / (scans + USUAL_SCANS), scans)
