"""Which values of `rssi` and `distance_m` are measurements."""

from collections.abc import Sequence

from hereabouts.errors import InvalidInputError

# What iOS and Android give for a level that they do not know.
UNKNOWN_MARKS = (0, 127)
# Drivers write "unknown" as this too, or as -128.
SILENT_DBM = -127
# A few radios give such a level when they all but touch the transmitter, or hear nothing. Beyond it lie other units.
_CONCEIVABLE_DBM = -130, 10
# Further than Wi-Fi or UWB reaches in a building. An anchor's offset can make a range negative, but not by as much.
RANGE_LIMITS_M = -100, 500


def is_measured(dbm: float) -> bool:
    return SILENT_DBM < dbm < 0


def is_range(distance_m: float) -> bool:
    return RANGE_LIMITS_M[0] <= distance_m <= RANGE_LIMITS_M[1]


def refuse_another_unit(field: str, levels: Sequence[float]) -> None:
    """One odd level among real ones is only dropped. With no real one, the sender has to be told."""
    if any(map(is_measured, levels)):
        return
    lowest, highest = _CONCEIVABLE_DBM
    for level in levels:
        if not lowest <= level <= highest and level not in UNKNOWN_MARKS:
            raise InvalidInputError(
                f"the `rssi` in `{field}` is not in dBm, with values such as {level:g}: "
                "give negative dBm, such as -60, and no percentage"
            )
