from app.positioning.survey import Entry
from app.positioning.walks.placing import place_walk
from app.positioning.walks.refining import refine_walks
from tests.equipment.hall import equipped, ranged
from tests.walks.walker import Walker, survey_of


def test_equipment_anchors_a_walk_that_has_no_start():
    walker = Walker([3 + 3j, 44 + 3j, 44 + 13j, 10 + 13j], stride=1.12, compass_deg=8, floor=1)
    recording = walker.recording()

    first = place_walk(recording, None, equipped().model)
    refined = refine_walks({0: first.evidence}, survey_of([recording], placements=[first]))[0]

    assert not place_walk(recording, None, None).track
    for placement in (first, refined):
        assert walker.misses(placement.track).mean() < 1.5
        assert {point.floor for point in placement.track} == {1}


def test_ranges_pin_a_walk_more_closely_than_levels():
    walker, model = Walker([3 + 3j, 44 + 3j, 44 + 13j, 10 + 13j], stride=1.12, compass_deg=8), equipped().model
    recording = walker.recording()
    by_levels = walker.misses(place_walk(recording, None, model).track).mean()
    entries = [
        Entry(scan, t, z.real, z.imag)
        for scan, t, z in zip(
            recording.observations, recording.scan_times, walker.at(recording.scan_times), strict=True
        )
    ]
    recording.observations = [entry.observation for entry in ranged(entries, levels=True)]

    assert walker.misses(place_walk(recording, None, model).track).mean() < 0.7 * by_levels
