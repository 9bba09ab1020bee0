import numpy as np

from app.simulation.multipath import Multipath

FLOOR = Multipath.of(20, 10)
USED = np.r_[1:29, 36:64]


def amplitudes(place: tuple[float, float], drift: float = 0.0, seed: int = 0) -> np.ndarray:
    values = FLOOR.channel("ap", (0, 0), place, np.random.default_rng(seed), drift=drift).values
    return np.abs(values[:, 0, USED]).mean(0)


def test_a_lone_echo_ripples_at_the_rate_of_its_delay():
    wall = Multipath(np.array([[65.0, 0.0]]), np.array([10.0]), np.zeros((1, 2)))

    values = wall.channel("ap", (0, 0), (5, 0), np.random.default_rng(0), packets=1).values

    power = np.abs(np.fft.fftshift(values[0, 0])[33:61]) ** 2
    delay_s = np.abs(np.fft.rfft(power - power.mean(), 1024)).argmax() / 1024 / 312_500
    assert abs(delay_s * 3e8 - 120) < 10


def test_csi_repeats_at_one_place_and_fades_with_drift():
    places = np.random.default_rng(0).uniform(5, 10, (30, 2))

    def similarity(drift: float) -> float:
        return np.mean([np.corrcoef(amplitudes(place), amplitudes(place, drift, seed=1))[0, 1] for place in places])

    assert similarity(0) > 0.99 > similarity(0.1) > 0.3 > similarity(1)


def test_the_signal_weakens_with_distance():
    rng = np.random.default_rng(0)
    near, far = (np.mean([FLOOR.channel("ap", (0, 0), (x, y), rng).rssi for y in range(5)]) for x in (2, 18))

    assert near > far + 6
