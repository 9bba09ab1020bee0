"""Places all of a site's walks together, so that each corrects the others."""

from dataclasses import replace

import numpy as np

from app.positioning.survey import Survey
from app.positioning.walks.adjusting import adjust
from app.positioning.walks.evidence import Evidence, RadioFixes
from app.positioning.walks.evidence_file import load_evidence
from app.positioning.walks.floors import floors_at
from app.positioning.walks.fusing import Fused, Placement, fuse, report
from app.positioning.walks.references import Matches, ReferenceScans

# A walk with no anchor or fix hangs on placed walks, and the next may hang on it. Errors add up along such a chain.
MAX_CHAIN = 6
# To be placed by matches, a walk must cross the map, and not merely pass near it.
OVERLAP_M = 10.0
# In the joint fit a hung walk keeps this share of what placed it, so that a group of them cannot drift off together.
TETHER = 0.1
# A walk is astray when half of its matches miss by more than this many variances. By chance, one match in five does.
ASTRAY = 1.5


def refine_walks(evidence: dict[int, bytes], survey: Survey, heed_model: bool = True) -> dict[int, Placement]:
    """`evidence` is each walk's `Placement.evidence`, by its number in `survey.walk`. Damaged ones are left out.

    `survey` holds each walk's scans in the order of its scan times, and the located reports, which stay fixed. The
    places that it gives the walks' scans are ignored, so refining twice gives the same result as refining once.
    Without `heed_model`, what a model made of each walk on its arrival is ignored too.
    """
    walks = {walk: loaded for walk in sorted(evidence) if (loaded := load_evidence(evidence[walk]))}
    if not heed_model:
        walks = {walk: replace(each, first_radio_fixes=RadioFixes.none()) for walk, each in walks.items()}
    references = ReferenceScans(survey, walks)
    alone = _place_alone(walks, references)
    checks = references.match(list(alone), OVERLAP_M)
    astray = {walk for walk, matches in checks.items() if _is_astray(walk, alone[walk], matches, references)}
    hung = _hang_on(walks, (walks.keys() - alone.keys()) | astray, references)
    for walk in astray - hung.keys():
        references.add(walk, alone[walk])
    # Only walks that placed themselves may shrink a radius: those that hang on a walk cannot confirm it.
    for walk in checks.keys() - astray:
        alone[walk] = alone[walk].narrowed(references.nodes(walk, checks[walk].rows), checks[walk].radio_fixes)
    placed = alone | hung
    if matches := references.match(list(placed)):
        placed = {
            walk: replace(placed[walk], places=places) for walk, places in adjust(placed, matches, references).items()
        }
    return {
        walk: report(each, placed.get(walk) or fuse(each, each.first_radio_fixes), evidence[walk])
        for walk, each in walks.items()
    }


def needs_model(placement: Placement) -> bool:
    """For a walk that was refined without heed to one."""
    evidence = load_evidence(placement.evidence)
    return not placement.track or bool(evidence and evidence.beyond_levels)


def _place_alone(walks: dict[int, Evidence], references: ReferenceScans) -> dict[int, Fused]:
    alone = {
        walk: fused
        for walk, evidence in walks.items()
        if (fused := fuse(evidence, evidence.first_radio_fixes if evidence.beyond_levels else RadioFixes.none()))
    }
    # A walk that names no floor asks those that do, before it goes on the map on the default floor.
    floorless = [walk for walk in alone if not len(walks[walk].stated_floors)]
    for walk in alone.keys() - floorless:
        references.add(walk, alone[walk])
    for walk, matches in references.match(floorless, OVERLAP_M).items():
        floors, _ = floors_at(walks[walk].times, walks[walk].stated_floors, matches.radio_fixes)
        alone[walk] = replace(alone[walk], floors=floors)
    for walk in floorless:
        references.add(walk, alone[walk])
    return alone


def _hang_on(walks: dict[int, Evidence], waiting: set[int], references: ReferenceScans) -> dict[int, Fused]:
    """Places the `waiting` walks by the reference scans. They leave it first, so that none vouches for another."""
    for walk in waiting:
        references.remove(walk)
    hung: dict[int, Fused] = {}
    for _ in range(MAX_CHAIN):
        matched = references.match(sorted(waiting - hung.keys()), OVERLAP_M)
        found = {walk: fused for walk in matched if (fused := fuse(walks[walk], matched[walk].radio_fixes, TETHER))}
        if not found:
            break
        for walk, fused in found.items():
            references.add(walk, fused)
        hung |= found
    return hung


def _is_astray(walk: int, fused: Fused, matches: Matches, references: ReferenceScans) -> bool:
    """Whether other walks contradict it, as they do when its phone pointed sideways or its fixes were false."""
    nodes, measurements = references.nodes(walk, matches.rows), matches.radio_fixes.measurements
    lost = ~fused.usable[nodes]
    misses = np.abs(fused.places[nodes] - measurements.places[:, 0]) ** 2 / measurements.variances[:, 0]
    return bool(np.mean(lost | (misses > ASTRAY)) > 0.5)
