import pytest

from app.positioning.walks import gnss
from app.positioning.walks.reckoning import reckon
from hereabouts.wire.walks import GnssFix
from tests.walks.walker import ORIGIN, Walker, fix

WALKER = Walker([0, 0, 100])
RECKONING = reckon(WALKER.imu(), 0, 400, 0)
GOOD = WALKER.fixes(range(20, 30))


def judged(fixes, origin=ORIGIN):
    kept, rejections = gnss.trusted_fixes(fixes, origin, RECKONING)
    return len(kept), dict(rejections)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (fix(31, 12, accuracy_m=25), gnss.POOR_ACCURACY),
        (fix(31, 12, accuracy_m=None, satellites=None), gnss.POOR_ACCURACY),
        (fix(31, 12, satellites=3), gnss.FEW_SATELLITES),
        (GnssFix(31, 0, 0, 3, 12), gnss.FAR_AWAY),
        (GnssFix(29.01, GOOD[-1].lat, GOOD[-1].lon, 3, 12), gnss.REPEATED),
        (GnssFix(45, GOOD[-1].lat, GOOD[-1].lon, 3, 12), gnss.REPEATED),
        (fix(300, 100), gnss.LONE),
    ],
)
def test_a_bad_fix_is_dropped_with_its_reason(bad, reason):
    assert judged([bad, *GOOD]) == (10, {reason: 1})


def test_a_receiver_may_hold_its_fix_while_the_walker_stands():
    assert judged([fix(t, 0j) for t in range(10)]) == (10, {})


def test_either_a_claim_or_satellites_can_vouch_for_a_fix():
    assert judged([fix(1, 1, satellites=None), fix(2, 2, accuracy_m=None), fix(3, 3, accuracy_m=0)]) == (3, {})


def test_no_fix_counts_on_a_site_without_an_origin():
    assert judged(GOOD, None) == (0, {gnss.NO_ORIGIN: 10})
