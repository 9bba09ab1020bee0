import numpy as np

from app.positioning.observation import Channel
from app.services import csi_sample
from app.storage.scan_blobs import PackedChannel

CHANNEL = PackedChannel.of(Channel("ap", np.ones((10, 1, 100), np.float32)))


def kept_rows(cells):
    sample = csi_sample.CsiSample()
    for row, cell in enumerate(cells):
        sample.offer(row, cell, [CHANNEL])
    return sorted(row for row, _ in sample.decoded())


def test_all_csi_is_kept_while_it_fits():
    assert kept_rows(["hall"] * 300) == list(range(300))


def test_a_busy_cell_gives_up_its_oldest_and_a_quiet_one_keeps_its_own(monkeypatch):
    monkeypatch.setattr(csi_sample, "MAX_BYTES", 100_000)
    first, second, *busy = kept_rows(["attic"] * 2 + ["hall"] * 300)
    assert (first, second) == (0, 1)
    assert 10 < len(busy) < 25
    assert busy == list(range(302 - len(busy), 302))
