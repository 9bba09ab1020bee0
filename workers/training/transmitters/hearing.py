"""What each report could have heard. A phone that lists only beacons says nothing about access points."""

from collections.abc import Iterator

import numpy as np

from app.positioning.arrays import Bools, Ints
from app.positioning.survey import Survey

# A scan with under this share of a well-filled scan's readings is an excerpt, such as only the network in use.
FULL_SHARE = 1 / 3
WELL_FILLED_QUANTILE = 0.75


def kinds(survey: Survey) -> Iterator[tuple[Ints, Bools]]:
    """For Wi-Fi and for Bluetooth: the transmitters, and the reports that list all of those in range."""
    is_beacon = np.array([each.technology == "ble" for each in survey.transmitters], bool)
    links = np.array([len(channels) for channels in survey.channels])
    for columns in (np.flatnonzero(~is_beacon), np.flatnonzero(is_beacon)):
        counts = np.diff(survey.levels[:, columns].indptr)
        # A CSI receiver gives the levels of its own links only. Those are a list only where there is no other.
        lists = counts > links if (counts > links).any() else counts > 0
        if lists.any():
            yield columns, lists & (counts >= FULL_SHARE * np.quantile(counts[lists], WELL_FILLED_QUANTILE))
