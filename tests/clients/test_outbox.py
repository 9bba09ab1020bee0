import pytest

from hereabouts.errors import ConflictError, TooLargeError, UnavailableError
from hereabouts.scanning import outbox
from hereabouts.wire.reports import Receipt, Report
from hereabouts.wire.scans import CsiEntry


def capture(number):
    return Report(csi=[CsiEntry(format="esp32", data=bytes(2**20))], id=str(number))


def test_a_full_queue_keeps_what_it_has_and_gives_its_space_back(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_BYTES", 4 * 2**20)
    sent = []

    def send(batch):
        sent.extend(report.id for report in batch)
        if len(sent) == 2:
            raise UnavailableError
        return Receipt(len(batch), 0, [])

    with outbox.opened(tmp_path / "queue") as queue:
        for number in range(3):
            queue.put("here", capture(number))
        with pytest.raises(TooLargeError, match="not kept"):
            queue.put("here", capture(3))
        with pytest.raises(UnavailableError):
            list(queue.drain("here", send))
        assert queue.count("here") == 2
        list(queue.drain("here", send))
    assert sent == ["0", "1", "1", "2"]
    assert (tmp_path / "queue").stat().st_size < 2**16


def test_a_damaged_queue_is_named(tmp_path):
    (tmp_path / "queue").write_text("not a database" * 99)
    with pytest.raises(ConflictError, match="move it away"), outbox.opened(tmp_path / "queue"):
        pass
