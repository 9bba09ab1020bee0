"""The stored form of a walk's evidence: the MessagePack list [format, fields], with arrays as extension values.

The quoted names are stored, and stay. Changing one takes a new `FORMAT` and a migration.
"""

from typing import Any

import msgspec
import numpy as np

from app.positioning.walks.evidence import Evidence, RadioFixes
from app.positioning.walks.measurements import PositionMeasurements
from app.positioning.walks.reckoning import Reckoning

FORMAT = 1


def dump_evidence(evidence: Evidence) -> bytes:
    steps, heard = evidence.reckoning, evidence.first_radio_fixes
    stored = {
        "reckoning": {
            "times": steps.times,
            "path": steps.path,
            "walked_m": steps.walked_m,
            "unseen_s": steps.unseen_s,
            "knows_north": steps.knows_north,
            "facing": steps.facing,
        },
        "anchors": evidence.anchors,
        "fixes": evidence.fixes,
        "rejections": evidence.rejections,
        "stated_floors": evidence.stated_floors,
        "scan_times": evidence.scan_times,
        "fresh": evidence.fresh,
        "first_sightings": {
            "clues": {
                "times": heard.measurements.times,
                "places": heard.measurements.places,
                "variances": heard.measurements.variances,
                "odds": heard.measurements.odds,
                "certain": heard.measurements.certain,
                "shares": heard.measurements.shares,
            },
            "floors": heard.floors,
            "shared_variance": heard.shared_variance,
        },
        "has_csi": evidence.beyond_levels,
    }
    return msgspec.msgpack.encode([FORMAT, stored], enc_hook=_packed)


def load_evidence(data: bytes) -> Evidence | None:
    """None if it is damaged, or of another format."""
    try:
        version, stored = msgspec.msgpack.decode(data, ext_hook=_unpacked)
        return _evidence(stored) if version == FORMAT else None
    except (msgspec.DecodeError, ValueError, LookupError, TypeError):
        return None


def _evidence(stored: dict[str, Any]) -> Evidence:
    steps, heard = stored["reckoning"], stored["first_sightings"]
    each = heard["clues"]
    return Evidence(
        reckoning=Reckoning(
            times=steps["times"],
            path=steps["path"],
            walked_m=steps["walked_m"],
            unseen_s=steps["unseen_s"],
            knows_north=steps["knows_north"],
            facing=steps["facing"],
        ),
        anchors=stored["anchors"],
        fixes=stored["fixes"],
        rejections=stored["rejections"],
        stated_floors=stored["stated_floors"],
        scan_times=stored["scan_times"],
        fresh=stored["fresh"],
        first_radio_fixes=RadioFixes(
            measurements=PositionMeasurements(
                times=each["times"],
                places=each["places"],
                variances=each["variances"],
                odds=each["odds"],
                certain=each["certain"],
                shares=each["shares"],
            ),
            floors=heard["floors"],
            shared_variance=heard["shared_variance"],
        ),
        beyond_levels=stored["has_csi"],
    )


def _packed(array: Any) -> msgspec.msgpack.Ext:
    return msgspec.msgpack.Ext(0, msgspec.msgpack.encode([array.dtype.str, array.shape, array.tobytes()]))


def _unpacked(_code: int, data: memoryview) -> Any:
    kind, shape, values = msgspec.msgpack.decode(data)
    return np.frombuffer(values, kind).reshape(shape)
