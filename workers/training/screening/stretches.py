"""When a source was wrong. A single scan proves little, but mistakes last.

So each source is taken to be either right or wrong at any time, and to change seldom: a hidden Markov model.
"""

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.survey import Survey
from workers.training.prepare.visits import witnesses

# What a scan says of its claim, and the relative chance of each while its source is right and while it is wrong.
MUTE, NEW_GROUND, AGREES, STRAYS, CONTRADICTS = range(5)
IF_RIGHT, IF_WRONG = np.array([1, 1, 0.7, 0.24, 0.06]), np.array([0.97, 0.6, 0.25, 0.35, 0.4])
# The cost of a change of state, in nats. It takes about five independent contradictions to pay for two.
SWITCH_NATS = 4.5


def wrong_stretches(survey: Survey, among: Bools, sign: Ints, evidence: Floats) -> Bools:
    """The reports that were sent while their source was wrong, by the likeliest sequence of its states."""
    against = evidence * np.log(IF_WRONG / IF_RIGHT)[sign]
    witness, wrong = witnesses(survey, among), np.zeros(len(survey), bool)
    for suspect in np.flatnonzero(np.bincount(witness[among], against[among].clip(0)) > 2 * SWITCH_NATS):
        rows = np.flatnonzero(among & (witness == suspect))
        wrong[rows] = _viterbi(against[rows].tolist())
    return wrong


def _viterbi(against: list[float]) -> list[bool]:
    """With two states, only the lead of the best path that ends in "wrong" has to be kept."""
    leads, lead = [], -SWITCH_NATS
    for nats in against:
        lead = min(max(lead, -SWITCH_NATS), SWITCH_NATS) + nats
        leads.append(lead)
    states, wrong = [], False
    for lead in reversed(leads):
        wrong = lead > (-SWITCH_NATS if wrong else SWITCH_NATS)
        states.append(wrong)
    return states[::-1]
