import pytest

from app.positioning.equipment.radios import same_radio, with_siblings


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("00:00:5e:00:53:1f", True),
        ("06:00:5e:00:53:10", True),
        ("00:00:5e:00:53:20", False),
        ("00:00:5e:00:54:10", False),
        ("04:00:5e:00:53:10", False),
        ("xx:00:5e:00:53:10", False),
    ],
)
def test_siblings_differ_in_the_last_digit_or_a_local_first_byte(other, same):
    assert same_radio("00:00:5e:00:53:10", other) == same_radio(other, "00:00:5e:00:53:10") == same


def test_a_series_that_hangs_in_several_places_has_no_siblings():
    places = {"00:00:5e:00:53:10": "hall", "00:00:5e:00:53:14": "attic", "00:00:5e:00:53:20": "hall", "node-1": "hall"}

    assert with_siblings(places | {"00:00:5e:00:53:21": "hall"}) == ["00:00:5e:00:53:20"]
