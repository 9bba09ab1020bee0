"""The simulated venue with a list of its equipment, and anchors that range."""

from dataclasses import replace

import numpy as np

from app.positioning.geometry import Geometry
from app.positioning.model_file import dump_model, load_model
from app.positioning.observation import Observation
from app.positioning.survey import Survey
from hereabouts.wire.equipment import Equipment
from tests.methods.venue import VENUE, answers, errors
from workers.training.calibration import calibrate
from workers.training.registry import RECIPES

QUICK = [recipe for recipe in RECIPES if recipe.name == "match"]
ASKED = VENUE.reports(300, seed=99)


def listed(venue=VENUE, **changed):
    return tuple(Equipment(id=name, x=x, y=y, floor=floor) for name, (x, y, floor) in (venue.hung | changed).items())


def equipped(entries=(), equipment=None, active=None, cell_size_m=1.2, **geometry):
    """A calibration whose model has been stored and loaded."""
    site = Geometry(cell_size_m, equipment=listed() if equipment is None else tuple(equipment), **geometry)
    result = calibrate(Survey.of(entries), site, "auto", active, lambda *_: None, recipes=QUICK)
    return replace(result, model=load_model(dump_model(result.model)))


def mean_error(model, entries=ASKED):
    return errors(model, entries).mean()


def share_inside(model, entries=ASKED):
    return np.mean(errors(model, entries) <= [each.accuracy_m for each in answers(model, entries)])


def misplaced(record):
    return {each.id: each for each in record.equipment if each.how == "misplaced"}


def ranged(entries, noise_m=0.05, bias_m=0.0, wild_share=0.0, levels=False, venue=VENUE, nearest=6):
    """With ranges to the nearest anchors of their floor, in place of their levels or beside them."""
    rng, found = np.random.default_rng(len(entries)), []
    for entry in entries:
        distances = {
            n: np.hypot(x - entry.x, y - entry.y) for n, (x, y, floor) in venue.hung.items() if floor == entry.floor
        }
        ranges = {
            name: distances[name] + bias_m + rng.normal(0, noise_m) + (rng.random() < wild_share) * rng.uniform(-30, 30)
            for name in sorted(distances, key=distances.get)[:nearest]
        }
        found.append(
            entry._replace(
                observation=Observation(
                    entry.observation.wifi if levels else {},
                    ranges={name: float(each) for name, each in ranges.items()},
                )
            )
        )
    return found
