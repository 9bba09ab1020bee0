"""Learning from the survey whether the size of each kind of receiver's CSI says anything about the place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.csi.encoder import CsiEncoder
from app.positioning.csi.gain import Gains, GainScale, Receiver, measure_gains, with_gain_as_level
from app.positioning.methods.parts import Expert
from app.positioning.observation import Observation
from app.positioning.survey import Entry, Survey
from hereabouts.wire.records import Transmitter
from workers.training.dataset import Dataset
from workers.training.gridding import numbered
from workers.training.methods.csi.groups import adjacent_rows, group_means
from workers.training.transmitters.states import TransmitterStates, find_states

# Gain control leaves a dB or so, which may even follow the level. That is too little to rely on.
LEAST_SPREAD_DB = 2.0
# The gains of neighbouring places and of revisits must correlate this well,
LEAST_AGREEMENT = 0.25
# and by so many standard errors more than chance.
SIGNIFICANCE = 3.0
# Where nothing gives the gain a unit, its median is taken for this ordinary level.
USUAL_DBM = -75.0
# How far beyond the survey's gains a scan's may lie.
MARGIN_DB = 10.0


class _Readings(NamedTuple):
    """The gains of one kind of receiver in the labelled reports."""

    report: Ints
    transmitters: list[str]
    gain_db: Floats


def levelled_scans(dataset: Dataset) -> tuple[list[Observation], tuple[GainScale, ...]]:
    """The reports, with telling gains among their levels as those would read today, and the scales that did it."""
    scans = [dataset.survey.observation(row) for row in range(len(dataset))]
    gains = measure_gains(scans)
    scales = _fit_scales(dataset, scans, gains)
    levelled = with_gain_as_level(scans, gains, scales)
    if all(len(before.wifi) == len(after.wifi) for before, after in zip(scans, levelled, strict=True)):
        return scans, scales
    survey, states = _with_states(dataset, levelled)
    today = replace(survey, levels=states.levels)
    return [today.observation(row) for row in range(len(today))], scales


def with_gain_states(listed: list[Transmitter], dataset: Dataset, experts: Sequence[Expert]) -> list[Transmitter]:
    """Adds to those `listed` by their RSSI what the gains that the `experts` read tell about each transmitter."""
    encoders = (each.encoder for expert in experts for each in expert.pipelines)
    scales = next((each.gain_scales for each in encoders if isinstance(each, CsiEncoder)), ())
    if not scales:
        return listed
    scans = [dataset.survey.observation(row) for row in range(len(dataset))]
    survey, states = _with_states(dataset, with_gain_as_level(scans, measure_gains(scans), scales))
    by_id = {each.id: each for each in listed}
    for each in states.describe(survey):
        if each.id not in by_id or (each.twin and not by_id[each.id].twin):
            by_id[each.id] = each
    return list(by_id.values())


def _with_states(dataset: Dataset, levelled: Sequence[Observation]) -> tuple[Survey, TransmitterStates]:
    """The dataset's own search for twins has seen only the RSSIs."""
    heard = Survey.of(Entry(scan, time_s=0) for scan in levelled)
    survey = replace(dataset.survey, transmitters=heard.transmitters, levels=heard.levels)
    return survey, find_states(survey, dataset.visit, dataset.cell_size_m)


def _fit_scales(
    dataset: Dataset, scans: Sequence[Observation], gains: Mapping[Receiver, Gains]
) -> tuple[GainScale, ...]:
    """`gains` were measured in `scans`, which are the dataset's reports."""
    labelled, cell = dataset.labelled, dataset.cell.tolist()
    telling = {}
    for receiver, own in gains.items():
        if rows := [(row, *reading) for row, heard in own.items() if labelled[row] for reading in heard.items()]:
            reports, names, gain_db = zip(*rows, strict=True)
            readings = _Readings(np.array(reports), list(names), np.array(gain_db))
            if _follows_the_place(dataset, readings):
                telling[receiver] = readings
    if not telling:
        return ()

    # Gains and RSSIs share one map, so each kind is shifted to agree with the levels that are known by then.
    known = {
        (name, cell[row]): dbm for row in np.flatnonzero(labelled).tolist() for name, dbm in scans[row].wifi.items()
    }
    scales = []
    for receiver, (report, transmitters, gain) in sorted(telling.items(), key=lambda each: -len(each[1].report)):
        by_place = dict(zip(zip(transmitters, dataset.cell[report].tolist(), strict=True), gain.tolist(), strict=True))
        offset_db = _offset_db(by_place, known)
        known = {place: gain_db + offset_db for place, gain_db in by_place.items()} | known
        scales.append(GainScale(*receiver, offset_db, float(gain.min()) - MARGIN_DB, float(gain.max()) + MARGIN_DB))
    return tuple(scales)


def _offset_db(gains: Mapping[tuple[str, int], float], levels: Mapping[tuple[str, int], float]) -> float:
    """Both are by transmitter and cell."""
    if shared := gains.keys() & levels.keys():
        return float(np.median([levels[place] - gains[place] for place in shared]))
    senders = {name for name, _ in gains}
    elsewhere = [dbm for (name, _), dbm in levels.items() if name in senders]
    return float(np.median(elsewhere or [USUAL_DBM]) - np.median(list(gains.values())))


def _follows_the_place(dataset: Dataset, readings: _Readings) -> bool:
    """Whether a transmitter's gain varies, and is alike at neighbouring places or on different visits to one."""
    report, sender = readings.report, np.unique(readings.transmitters, return_inverse=True)[1]
    # A device's own gain, or a moment's, would pass for the place's wherever it surveyed one part of the site.
    own = _centred(readings.gain_db, numbered(np.column_stack([sender, dataset.survey.source[report]]))[1])
    scan = np.unique(report, return_inverse=True)[1]
    own = np.where(np.bincount(scan)[scan] > 1, _centred(own, scan), own)

    stays, stay = numbered(np.column_stack([sender, dataset.cell[report], dataset.visit[report]]))
    places, place = numbered(stays[:, :2])
    in_stays = group_means(own, stay)
    in_stays -= group_means(in_stays, stays[:, 0])[stays[:, 0]]
    revisits = np.flatnonzero(place[1:] == place[:-1])[:, None] + (0, 1)
    return _agree(in_stays, revisits) or _agree(group_means(in_stays, place), adjacent_rows(dataset, places))


def _centred(values: Floats, group: Ints) -> Floats:
    return np.asarray(values - group_means(values, group)[group])


def _agree(values: Floats, pairs: Ints) -> bool:
    """`pairs` are rows of two numbers into the centred `values`."""
    if not len(pairs) or (variance := np.mean(values[pairs] ** 2)) < LEAST_SPREAD_DB**2:
        return False
    chance = SIGNIFICANCE / np.sqrt(min(len(pairs), len(np.unique(pairs))))
    return bool(values[pairs].prod(1).mean() / variance > max(LEAST_AGREEMENT, chance))
