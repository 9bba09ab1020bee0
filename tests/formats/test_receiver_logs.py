"""Tables in which fixed receivers heard tags, and those that only look so."""

import random

import pytest

from app.formats.importing import ImportOptions, read_path
from hereabouts.errors import InvalidInputError
from tests.formats.files import A, B, C, items, levels, read

START = 1_790_000_000
ROOMS = {"hall": -50, "den": -70, "attic": -90}
KEY = "irk:" + "0123456789abcdef" * 2


def log(header, row, tags=(A,), turns=4):
    """Each receiver hears each tag once a minute. A later tag is 1 dB weaker."""
    rows = [
        row.format(time=START + 60 * turn + order / 100, receiver=receiver, tag=tag, rssi=rssi - number, turn=turn)
        for turn in range(turns)
        for number, tag in enumerate(tags)
        for order, (receiver, rssi) in enumerate(ROOMS.items())
    ]
    return "\n".join([header, *rows])


def heard(report):
    return {reading.id: reading.rssi for reading in report.ble}


@pytest.mark.parametrize(
    "header",
    [
        "timestamp,gateway,mac,rssi",
        "Time,Receiver,ID,RSSI (dBm)",
        "ts,node,beacon,signal",
        "time,scanner_id,tag_id,rssi",
        "time,sensor,device,level",
        "time,gw_mac,address,rssi",
    ],
)
def test_a_log_is_read_as_scans_of_its_tag(header):
    reports = items(log(header, "{time},{receiver},{tag},{rssi}"), unlabelled=True)
    assert [(each.device, heard(each), each.wifi) for each in reports] == [(A, ROOMS, [])] * 4
    assert [round(each.time.timestamp() - START, -1) for each in reports] == [0, 60, 120, 180]


def test_a_log_of_one_tag_needs_no_column_for_it_and_keeps_its_places():
    reports = items(log("time,receiver,rssi,x,y", "{time},{receiver},{rssi},{turn},2"), device="badge")
    assert [(each.device, each.location.x, heard(each)) for each in reports] == [("badge", x, ROOMS) for x in range(4)]


def test_the_order_of_the_rows_does_not_matter():
    header, *rows = log("time,gateway,mac,rssi,room", "{time},{receiver},{tag},{rssi},room {turn}", (A, B)).split("\n")
    expected = items("\n".join([header, *rows]), tags=[A, B])
    random.Random(0).shuffle(rows)
    assert (items("\n".join([header, *rows]), tags=[B, A]), len(expected)) == (expected, 8)


def test_of_many_addresses_only_the_enrolled_or_the_named_are_read():
    text = log("timestamp,gateway,mac,rssi", "{time},{receiver},{tag},{rssi}", (A, B, C))
    reports, notes = read(text, unlabelled=True, enrolled={B: "keys"}.get)
    assert {(each.device, heard(each)["hall"]) for each in reports} == {("keys", -51)}
    assert ("no tag that is enrolled or named: 24" in notes, A in notes) == (True, False)
    reports = items(text, unlabelled=True, enrolled={B: "keys"}.get, tags=[f"cat={C.upper().replace(':', '-')}", A])
    assert {(each.device, heard(each)["hall"]) for each in reports} == {("cat", -52), (A, -50)}
    with pytest.raises(InvalidInputError, match="enrol your tags, or name each with --tag") as refusal:
        items(text, unlabelled=True)
    assert A not in str(refusal.value)


def test_a_key_never_becomes_a_devices_name():
    text = log("time,node,id,rssi", "{time},{receiver},{tag},{rssi}", [KEY])
    for options in ({}, {"tags": [KEY]}):
        with pytest.raises(InvalidInputError, match="secret key") as refusal:
            items(text, unlabelled=True, **options)
        assert KEY not in str(refusal.value)
    assert {each.device for each in items(text, unlabelled=True, tags=[f"watch={KEY}"])} == {"watch"}


def test_wifi_is_told_by_an_option_or_a_column():
    by_option = items(log("time,sniffer,mac,rssi", "{time},{receiver},{tag},{rssi}"), unlabelled=True, wifi_tags=True)
    by_column = items(log("time,sniffer,mac,rssi,type", "{time},{receiver},{tag},{rssi},WiFi"), unlabelled=True)
    assert (levels(by_option[0]), by_option[0].ble, by_column) == (ROOMS, [], by_option)


def test_a_bad_row_costs_only_itself():
    text = log("time,gateway,mac,rssi", "{time},{receiver},{tag},{rssi}")
    reports, notes = read(f"{text}\n,hall,{A},-50\n{START},,{A},-50\n{START},hall,{A},loud", unlabelled=True)
    assert (reports, notes.count("Skipped line")) == (items(text, unlabelled=True), 3)


@pytest.mark.parametrize(
    ("header", "row", "tags", "cure"),
    [
        ("time,pi,mac,rssi", "{time},{receiver},{tag},{rssi}", [A], "receiver=pi"),
        ("time,device,mac,rssi", "{time},{receiver},{tag},{rssi}", [A], "receiver=device"),
        ("time,room,mac,rssi", "{time},{receiver},{tag},{rssi}", [A], "receiver=room"),
        ("time,ap,mac,rssi", "{time},{receiver},{tag},{rssi}", [A, B], "receiver=ap"),
        ("time,gateway,bssid,rssi", "{time},{receiver},{tag},{rssi}", [A, B], "receiver=gateway"),
        ("time,gateway,who,rssi", "{time},{receiver},{tag},{rssi}", ["ann", "bob"], "tag=who"),
    ],
)
def test_doubt_about_who_heard_whom_names_the_option_that_settles_it(header, row, tags, cure):
    text = log(header, row, tags)
    with pytest.raises(InvalidInputError, match=f"--column {cure}"):
        items(text, unlabelled=True)
    assert [heard(each) for each in items(text, unlabelled=True, columns=[cure], tags=tags[:1])] == [ROOMS] * 4


def test_one_scanner_that_heard_many_addresses_may_be_a_phone_or_a_receiver():
    text = "\n".join(["time,scanner,mac,rssi", *(f"{START + turn},pi,{tag},-60" for turn in (0, 60) for tag in (A, B))])
    with pytest.raises(InvalidInputError, match=r"--column receiver=scanner.*--column transmitter=mac"):
        items(text, unlabelled=True)
    assert [levels(each) for each in items(text, unlabelled=True, columns=["transmitter=mac"])] == [
        {A: -60, B: -60}
    ] * 2


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("scanner", ["pixel"] * 2),
        ("gateway", ["192.0.2.1"] * 2),
        ("node", ["north", "south"]),
        ("sensor", ["wifi"] * 2),
    ],
)
def test_a_survey_of_access_points_is_no_log(column, cells):
    rows = [
        f"{START + turn},{cell},{each},-60,hall" for turn in range(4) for cell, each in zip(cells, (A, B), strict=True)
    ]
    reports = items("\n".join([f"time,{column},bssid,rssi,room", *rows]))
    assert [levels(each) for each in reports] == [{A: -60, B: -60}] * 4


def test_the_receivers_own_places_are_not_taken_for_the_tags():
    text = log("time,gateway,mac,rssi,x,y", "{time},{receiver},{tag},{rssi},{rssi},0")
    with pytest.raises(InvalidInputError, match="--unlabelled --column ignore=x --column ignore=y"):
        items(text)
    assert [each.location for each in items(text, unlabelled=True, columns=["ignore=x", "ignore=y"])] == [None] * 4


def test_a_log_needs_times():
    with pytest.raises(InvalidInputError, match="needs times with a date"):
        items(log("time,gateway,mac,rssi", "{turn},{receiver},{tag},{rssi}"), unlabelled=True)


def test_a_log_whose_receivers_are_blank_is_not_read_backwards():
    with pytest.raises(InvalidInputError, match="the receiver is missing"):
        items(log("time,gateway,mac,rssi", "{time},,{tag},{rssi}"), unlabelled=True)


def test_a_receiver_that_is_spelt_in_two_ways_is_remarked_on():
    text = log("time,gateway,mac,rssi", "{time},{receiver},{tag},{rssi}").replace("hall", "Hall.", 1)
    assert "'Hall.' and 'hall' count as two receivers" in read(text, unlabelled=True)[1]


def test_a_folder_with_a_file_for_each_receiver_gives_no_partial_scans(tmp_path):
    header, *rows = log("time,gateway,mac,rssi", "{time},{receiver},{tag},{rssi}").split("\n")
    for name in ROOMS:
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *(row for row in rows if name in row)]))
    with pytest.raises(InvalidInputError, match="put all receivers' rows into one file"):
        read_path(tmp_path, ImportOptions(unlabelled=True))


@pytest.mark.parametrize("column", ["room", "source", "station"])
@pytest.mark.parametrize("tag", [A, KEY, KEY.upper()])
def test_a_tag_among_the_transmitters_raises_the_question_who_heard_whom(column, tag):
    text = log(f"timestamp,{column},mac,rssi", "{time},{receiver},{tag},{rssi}", (B, C), turns=200)
    text += f"\n{START},hall,{tag},-50"
    options = {"unlabelled": True, "enrolled": {A: "watch", KEY: "watch"}.get}
    with pytest.raises(InvalidInputError, match=f"who heard whom.*receiver={column}.*transmitter=mac"):
        items(text, **options)
    assert [each.device for each in items(text, columns=[f"receiver={column}"], **options)] == ["watch"]


def test_a_key_is_no_transmitter_even_if_the_user_says_so():
    text = log("timestamp,room,mac,rssi", "{time},{receiver},{tag},{rssi}", (A, KEY)) + f"\n{KEY},cut short"
    reports, notes = read(text, columns=["transmitter=mac"])
    assert {reading.bssid for each in reports for reading in each.wifi} == {A}
    assert ("secret key" in notes, KEY[4:20] in notes) == (True, False)
