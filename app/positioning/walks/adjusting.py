"""One least-squares fit of all walks together.

To each walk's own equations it adds, for each matched scan i, the term weight · |zᵢ − Σⱼ wᵢⱼ·zⱼ|², over alike scans j
of other walks. Pulling a scan to the mean of its neighbours shrinks the map less than pulling pairs together does.
Solving for all walks at once counts each match once, where passing corrections back and forth would echo them.

One more unknown is the gain that all walks have in common: magnetic north is not true north, and a plan's y axis may be
neither.
"""

import cmath
import math

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import block_array, csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from app.positioning.arrays import Floats
from app.positioning.walks.fusing import Fused
from app.positioning.walks.plane import Points
from app.positioning.walks.references import Matches, ReferenceScans

# Each round weighs the matches anew, as a Student's t with this many degrees of freedom, so that false ones fade.
ROUNDS, TAIL = 5, 2.0
# Conjugate gradients usually need a few dozen. The cap keeps the cost linear, and stopping early only corrects less.
MAX_ITERATIONS, TOLERANCE = 200, 1e-3
# Declination stays below 15° where most people live.
COMMON_GAIN_VARIANCE = 0.15**2
# Only the first rounds solve for it, and only its angle is kept: matches would always gain from a shorter stride.
TURNING_ROUNDS = 2
# In standard errors. A smaller turn is more likely an accident of where the few walks cross.
SIGNIFICANT_TURN = 3.0


def adjust(walks: dict[int, Fused], matches: dict[int, Matches], references: ReferenceScans) -> dict[int, Points]:
    """Each walk's places. Located reports stay where they are."""
    sizes = [2 * len(fused.places) for fused in walks.values()]
    starts = dict(zip(walks, np.cumsum(sizes) - sizes, strict=True))
    # The unknowns are places counted from each walk's centre. A located report has no unknown, and is its own centre.
    column, centres = np.full(len(references.places), -1), references.places.copy()
    for walk, fused in walks.items():
        rows = references.rows[walk]
        column[rows], centres[rows] = starts[walk] + 2 * references.nodes(walk, rows), fused.equations.centre

    scans = np.concatenate([np.column_stack([match.rows, match.others]) for match in matches.values()])
    terms = np.concatenate([np.insert(-match.weights, 0, 1, axis=1) for match in matches.values()])
    variances = np.concatenate([match.variances for match in matches.values()])
    shares = np.concatenate([match.radio_fixes.measurements.shares for match in matches.values()])
    slack_m = np.concatenate([match.slack_m for match in matches.values()])
    free = column[scans] >= 0
    links = csr_array((terms[free], (np.nonzero(free)[0], column[scans][free])), shape=(len(scans), sum(sizes) + 1))
    offsets = np.vecdot(terms, centres[scans])

    bands = np.concatenate([fused.equations.bands for fused in walks.values()], axis=1)
    own, target = _with_common_gain(bands, np.concatenate([fused.equations.target for fused in walks.values()]))
    each = (np.column_stack([fused.places - fused.equations.centre, fused.gains]).ravel() for fused in walks.values())
    states = np.concatenate([*each, [1]])
    for round_number in range(ROUNDS):
        misses = links @ states + offsets
        expected = misses * np.minimum(slack_m / (np.abs(misses) + 1e-9), 1)
        # Where matches miss by more than they claim, as with few transmitters, all of them count for less.
        surprise = max(np.median(np.abs(misses) ** 2 / variances) / math.log(2), 1)
        weights = shares * (TAIL + 1) / (TAIL * variances + np.abs(misses - expected) ** 2) / surprise
        matrix = own + links.T @ diags_array(weights) @ links
        if round_number == TURNING_ROUNDS:
            states[-1] = _common_turn(states[-1], matrix, bands)
        unknown = slice(None if round_number < TURNING_ROUNDS else -1)
        residual = target - links.T @ (weights * (offsets - expected)) - matrix @ states
        states[unknown] += _solve(matrix[unknown, unknown], bands, residual[unknown])
    return {
        walk: states[starts[walk] : starts[walk] + size : 2] + fused.equations.centre
        for (walk, fused), size in zip(walks.items(), sizes, strict=True)
    }


def _with_common_gain(bands: Points, target: Points) -> tuple[csr_array, Points]:
    """The walks' equations as one matrix, with the usual gain, which they took to be 1, as the last unknown.

    A gain's entry in `target` is what its prior adds for a usual gain of 1, so it moves to the left as a coefficient.
    """
    count = len(target)
    lower = [bands[offset, : count - offset] for offset in (1, 2)]
    own = diags_array([bands[0], *lower, *(band.conj() for band in lower)], offsets=[0, -1, -2, 1, 2])
    pulls: Floats = np.where(np.arange(count) % 2, target.real, 0)
    coupling = csr_array(-pulls[None])
    corner = csr_array([[pulls.sum() + 1 / COMMON_GAIN_VARIANCE]])
    matrix = block_array([[own, coupling.T], [coupling, corner]], format="csr")
    return matrix, np.append(target - pulls, 1 / COMMON_GAIN_VARIANCE)


def _common_turn(gain: complex, matrix: csr_array, bands: Points) -> complex:
    """The angle of the common gain, shrunk to nothing where it is not significant (a non-negative garrote)."""
    last = np.zeros(matrix.shape[0], complex)
    last[-1] = 1
    turn, variance = cmath.phase(gain), _solve(matrix, bands, last)[-1].real / (2 * abs(gain) ** 2)
    threshold = SIGNIFICANT_TURN**2 * variance
    return cmath.rect(1, turn - threshold / turn if turn**2 > threshold else 0)


def _solve(matrix: csr_array, bands: Points, target: Points) -> Points:
    """Conjugate gradients, preconditioned by each walk's own banded equations."""
    stiffened = np.pad(bands, ((0, 0), (0, len(target) - bands.shape[1])))
    stiffened[0] = matrix.diagonal()
    factor = cholesky_banded(stiffened, lower=True)
    inverse = LinearOperator(matrix.shape, lambda residual: cho_solve_banded((factor, True), residual), dtype=complex)
    return np.asarray(cg(matrix, target, rtol=TOLERANCE, maxiter=MAX_ITERATIONS, M=inverse)[0])
