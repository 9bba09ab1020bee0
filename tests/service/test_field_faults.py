"""A message about a field says what is allowed."""

import msgspec
import pytest

from hereabouts.errors import InvalidInputError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.reports import Report
from hereabouts.wire.sites import NewSite, Zone
from hereabouts.wire.typed import typed
from hereabouts.wire.walks import Walk
from tests.formats.files import read
from tests.support.api import problem


@pytest.mark.parametrize(
    ("shape", "value", "message"),
    [
        (NewSite, {"id": "a", "cell_size_m": 0}, "`cell_size_m` must be a number from 0.05 to 100"),
        (NewSite, {"id": "a", "keep_unlabelled_days": 0}, "must be a number above 0 and at most 100,000"),
        (NewSite, {"id": "a b"}, "`id` must be up to 64 letters, digits"),
        (NewSite, [], "the value must be an object"),
        (Report, {"wifi": [{"bssid": "a"}]}, "`wifi[0].rssi` is missing: give a number"),
        (Report, {"wifi": {}}, "`wifi` must be a list (up to 5,000 items)"),
        (Report, {"location": {"z": 1}}, "there is no field `location.z`: `location` takes x, y, lat"),
        (Report, {"location": {"floor": 1.5}}, "`location.floor` must be a whole number from -1,000 to 1,000"),
        (Report, {"time": "2026-03-01T10:00:00"}, "`time` must be a time with its timezone"),
        (Report, {"device": ""}, "other control characters (1 to 128 characters)"),
        (Report, {"csi": [{"format": "x"}]}, "`csi[0].format` must be one of atheros, esp32"),
        (Walk, {"imu": {"gyroscope": [[0, 1, 2]]}}, "`imu.gyroscope[0]` must be a list of 4 values"),
        (Walk, {"imu": {"gyroscope": [[0, 1, 2, 1e9]]}}, "`imu.gyroscope[0][3]` must be a number from -100,000"),
        (Zone, {"name": "a", "polygon": [[0, 0]]}, "`polygon` must be a list (3 to"),
    ],
)
def test_a_field_of_a_body(shape, value, message):
    with pytest.raises(msgspec.ValidationError) as caught:
        msgspec.convert(value, shape)
    assert message in field_fault(caught.value, shape)


def test_bodies_parameters_files_and_commands_share_the_words(sqlite_api):
    site, words = sqlite_api.site(), "`location.lat` must be a number from -90 to 90"
    bad = {"wifi": [{"bssid": "a", "rssi": -50}], "location": {"lat": 91, "lon": 0}}
    assert problem(site.post("reports", bad), 422) == words
    assert words in read(b'{"wifi": [{"bssid": "a", "rssi": -50}]}\n' + msgspec.json.encode(bad))[1]
    with pytest.raises(InvalidInputError, match=words):
        typed(bad, Report)
    listed = sqlite_api.http.get(f"{site.admin_path}/batches", params={"limit": 5_000, "offset": "x"})
    assert problem(listed, 422) == "`limit` must be at most 1,000; `offset` must be a whole number"
