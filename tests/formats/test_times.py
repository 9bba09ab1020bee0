from datetime import UTC, datetime

import pytest

from hereabouts.errors import InvalidInputError
from tests.formats.files import items, read

MOMENT = datetime(2024, 3, 1, 12, 0, 0, tzinfo=UTC)


def table(*cells):
    return "time,room,AP1\n" + "".join(f'"{cell}",hall,-50\n' for cell in cells)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-01T12:00:00Z",
        "2024-03-01 14:00:00+02:00",
        "2024/03/01 12:00",
        "01.03.2024 12:00:00",
        "March 1, 2024 12:00 PM",
        "Fri Mar 01 14:00:00 GMT+02:00 2024",
        "1709294400",
        "1709294400000",
        "1709294400000000000",
        "20240301120000",
        "20240301115960000",
        "20240301120000.0",
        "2.0240301120000000e+16",
        "２０２４０３０１１２００００",
        "45352.5",
        "45352,5",
    ],
)
def test_every_spelling_gives_the_same_moment(cell):
    assert items(table(cell))[0].time == MOMENT


def test_a_date_far_down_the_file_settles_the_order():
    assert items(table(*["01/03/2024 12:00"] * 1200, "13/03/2024 12:00"))[0].time == MOMENT


@pytest.mark.parametrize(
    ("cell", "message", "options"),
    [
        ("01/03/2024 12:00", "line 2: '01/03/2024'.*--date-order", {"date_order": "dmy"}),
        ("03/01/2024 12:00", "--date-order", {"date_order": "mdy"}),
        ("2024-03-01 13:00 CET", "'CET'.*--time-zone", {"time_zone": "Europe/Paris"}),
    ],
)
def test_a_doubtful_time_asks_for_an_option(cell, message, options):
    with pytest.raises(InvalidInputError, match=message):
        items(table(cell))
    assert items(table(cell), **options)[0].time == MOMENT


def test_a_time_that_a_spreadsheet_rounded_is_refused():
    with pytest.raises(InvalidInputError, match="spreadsheet rounded"):
        items(table("1.70929E+12"))


@pytest.mark.parametrize("cells", [("0.5", "12"), ("10:15:00", "10:15:02"), ("39000", "39500", "45352"), ("", "")])
def test_times_that_name_no_day_are_left_unset(cells):
    assert [report.time for report in items(table(*cells))] == [None] * len(cells)


@pytest.mark.parametrize("cell", ["03/14/2024", "soon", "1900-01-01", "0", "9" * 60, "31/02/2024"])
def test_a_row_with_a_wrong_time_is_skipped(cell):
    reports, notes = read(table("13/03/2024", "14/03/2024", cell))
    assert len(reports) == 2
    assert "Skipped line 4" in notes
