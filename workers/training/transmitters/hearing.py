"""What each report could have heard. Silence counts only from a radio that could have heard the transmitter."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Bools, Ints
from app.positioning.sparse import heard, row_numbers
from app.positioning.survey import NONE, Survey
from workers.training.gridding import numbered
from workers.training.prepare.visits import witnesses

# A scan with under this share of a well-filled scan's readings is an excerpt, such as only the network in use.
FULL_SHARE = 1 / 3
WELL_FILLED_QUANTILE = 0.75
# A radio is partly deaf if what it ever hears, old transmitters and new, is under this share of what was there.
DEAF_BELOW = 0.75
# Once so many radios in a row seem deaf, and none does not, it is the building that has fallen silent.
DEAF_WITNESSES = 3
_DAY_S = 86_400


def full_scans(survey: Survey) -> Bools:
    """The reports that list all that is in range, on some band."""
    lists = [_lists_all(survey, alike) for _, alike in _bands(survey)]
    return np.asarray(np.any([np.zeros(len(survey), bool), *lists], axis=0))


def listeners(survey: Survey, area: Ints) -> Iterator[tuple[Ints, Bools]]:
    """For each band: its transmitters, and the reports that would list any of those in range. In order of time."""
    witness = witnesses(survey, area != NONE)
    # Without a name, a radio can be known again only within one day.
    day = np.where(
        witness < len(survey.sources), 0, survey.time_s // _DAY_S * (survey.period.max() + 1) + survey.period
    )
    radio = numbered(np.column_stack([witness, day.astype(np.int64)]))[1]
    for columns, alike in _bands(survey):
        listening = _lists_all(survey, alike)
        rows = np.flatnonzero(listening & (area != NONE))
        if len(rows):
            deaf = rows[_deaf(heard(survey.levels[rows][:, alike]), area[rows], radio[rows])]
            since = deaf[deaf > np.setdiff1d(rows, deaf).max(initial=NONE)]
            listening[np.setdiff1d(deaf, since) if len(np.unique(witness[since])) >= DEAF_WITNESSES else deaf] = False
        yield columns, listening


def _bands(survey: Survey) -> Iterator[tuple[Ints, Ints]]:
    """Each band's transmitters, and those with all that may be on it, since not every reading gives a frequency."""
    wifi = np.array([each.technology == "wifi" for each in survey.transmitters], bool)
    band = np.array([survey.bands.get(each, "") for each in survey.transmitters], str)
    for name in np.unique(band[wifi]):
        yield np.flatnonzero(wifi & (band == name)), np.flatnonzero(wifi & (np.isin(band, (name, "")) | (name == "")))
    if not wifi.all():
        yield np.flatnonzero(~wifi), np.flatnonzero(~wifi)


def _lists_all(survey: Survey, columns: Ints) -> Bools:
    counts = np.diff(survey.levels[:, columns].indptr)
    links = np.array([len(channels) for channels in survey.channels])
    # A CSI receiver gives the levels of its own links only. Those are a list only where there is no other.
    lists: Bools = counts > links if (counts > links).any() else counts > 0
    return lists & (counts >= FULL_SHARE * np.quantile(counts[lists], WELL_FILLED_QUANTILE)) if lists.any() else lists


def _deaf(hearings: csr_array, area: Ints, radio: Ints) -> Bools:
    """For each report, whether its radio misses much that each area's first radio heard, with nothing new for it."""
    _, began, radio = np.unique(radio, return_index=True, return_inverse=True)
    _, entered, area = np.unique(area, return_index=True, return_inverse=True)
    founder = radio[entered][area]
    first, later = np.flatnonzero(radio == founder), np.flatnonzero(radio != founder)
    shares = csr_array((1 / np.bincount(area[first])[area[first]], (area[first], first)), (len(entered), len(area)))
    visits = csr_array((np.ones(len(later)), (radio[later], area[later])), (len(began), len(entered)))
    due = visits @ (shares @ hearings)
    ever = heard(csr_array((np.ones(len(radio)), (radio, np.arange(len(radio))))) @ hearings)

    rows, known_since = row_numbers(hearings), np.full(hearings.shape[1], len(area))
    np.minimum.at(known_since, hearings.indices, began[radio[rows]])
    new = (known_since[hearings.indices] > began[founder[rows]]) & (radio != founder)[rows]
    reached = due.multiply(ever).sum(axis=1) + np.bincount(radio[rows], new, len(began))
    return np.asarray(reached < DEAF_BELOW * due.sum(axis=1))[radio]
