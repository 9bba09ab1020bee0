from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter

import pytest

from hereabouts.wire.equipment import MAX_EQUIPMENT
from tests.service.test_tracking import WEST
from tests.support.api import bearer, problem
from tests.support.building import ACCESS_POINTS, address

# The building's own addresses count up in their last digit, as those of one radio do.
APART = {address(number): address(0, generation=number + 1) for number in range(len(ACCESS_POINTS))}
LISTED = [{"id": name, "x": x, "y": y} for name, (x, y) in zip(APART.values(), ACCESS_POINTS, strict=True)]
ORIGIN = {"lat": 52.0, "lon": 4.0}


def apart(scanned):
    return scanned | {"wifi": [each | {"bssid": APART[each["bssid"]]} for each in scanned["wifi"]]}


def send(site, method, body, path="equipment", **options):
    return site.api.http.request(method, f"{site.admin_path}/{path}", json=body, **options)


def counts(change):
    return change["added"], change["changed"], change["removed"], change["listed"]


def test_the_list_comes_back_in_order_with_one_spelling_of_ids_and_zones(api):
    site = api.site(origin=ORIGIN)
    given = [
        {"id": "02-00-00-00-00-0B", "x": 4, "y": 1.5, "floor": 2, "height_m": 2.4, "name": "Hall"},
        {"id": "node", "zone": " Kitchen"},
        {"id": "0200.0000.000a", "lat": 52.0001, "lon": 4.0, "zone": "KITCHEN"},
    ]
    assert counts(site.admin("PUT", "equipment", given)) == (3, 0, 0, 3)
    assert site.admin("GET", "equipment") == [
        given[0] | {"id": "02:00:00:00:00:0b"},
        {"id": "node", "zone": "Kitchen"},
        given[2] | {"id": "02:00:00:00:00:0a", "zone": "Kitchen"},
    ]
    assert (site.admin("GET")["floors"], [zone["name"] for zone in site.admin("GET", "zones")]) == ([0, 2], ["Kitchen"])
    assert counts(site.admin("PUT", "equipment", [])) == (0, 0, 3, 0)
    assert (site.admin("GET")["floors"], site.admin("GET", "zones")) == ([], [])
    assert problem(send(site, "PUT", given, headers=bearer(site.key("reporter"))), 403)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": "02-00-00-00-00-0A", "zone": "Hall"}, "row 1 has the same id"),
        ({"id": "b", "x": 1}, "both `x` and `y`"),
        ({"id": "b", "lon": 1}, "both `lat` and `lon`"),
        ({"id": "b", "lat": 1, "lon": 1}, "no origin"),
        ({"id": "b", "floor": 1}, "no place"),
        ({"id": "b", "zone": " "}, "blanks"),
        ({"id": "", "zone": "Hall"}, "no transmitter id"),
        ({"id": "b", "x": 1, "y": 1, "height_m": 240}, "height_m"),
        ({"id": "b", "x": 1, "y": 1, "flor": 1}, "flor"),
        ({"x": 1, "y": 1}, "`id`"),
    ],
)
def test_a_bad_row_is_named_and_the_old_list_stays(sqlite_api, row, cause):
    site = sqlite_api.site()
    site.admin("PUT", "equipment", LISTED)
    detail = problem(send(site, "PUT", [{"id": "02:00:00:00:00:0a", "zone": "Attic"}, row]), 422)
    assert detail.startswith("row 2")
    assert cause in detail
    assert (site.admin("GET", "equipment"), site.admin("GET", "zones")) == (LISTED, [])


def test_the_limit_holds_for_a_list_and_for_additions(sqlite_api):
    site = sqlite_api.site()
    many = [{"id": f"ap{number}", "x": number, "y": 0} for number in range(MAX_EQUIPMENT + 1)]
    assert "at most 10,000" in problem(send(site, "PUT", many), 422)
    site.admin("PUT", "equipment", many[1:])
    assert "at most 10,000" in problem(send(site, "PATCH", {"put": many[:1]}), 422)


def test_two_admins_edit_single_entries_at_once_and_lose_nothing(api):
    site = api.site()
    with ThreadPoolExecutor(4) as admins:
        list(admins.map(lambda each: site.admin("PUT", f"equipment/{each['id']}", {"x": 0, "y": 0}), LISTED))
    first, second, *others = LISTED
    change = site.admin("PATCH", "equipment", {"put": [second, *others], "remove": [first["id"].upper()]})
    assert counts(change) == (0, 7, 1, 7)
    assert "not listed" in problem(send(site, "DELETE", None, f"equipment/{first['id']}"), 404)
    assert "both put and removed" in problem(send(site, "PATCH", {"put": [second], "remove": [second["id"]]}), 422)
    assert counts(site.admin("PUT", "equipment", [], params={"dry_run": True})) == (0, 0, 7, 0)
    assert counts(site.admin("DELETE", f"equipment/{second['id']}")) == (0, 0, 1, 6)
    assert sorted(site.admin("GET", "equipment"), key=itemgetter("id")) == others


def test_an_upload_names_the_row_of_its_file_and_the_general_import_takes_it_too(sqlite_api):
    site = sqlite_api.site()
    text = "Inventory\n\nname,2.4 GHz MAC,5 GHz MAC,room\nHall,0200000000a1,0200000000b1,Hall\nLab,,0200000000c1,Lab\n"
    assert site.admin("POST", "imports", content=text)["equipment"] == 3
    twice = send(site, "POST", None, "equipment/imports", content=text + "Attic,02:00:00:00:00:B1,,Attic\n")
    assert problem(twice, 422).startswith("row 6 ('02:00:00:00:00:b1'): row 4 has the same id")
    replaced = site.admin("POST", "equipment/imports", content="id,room\ntv,Hall\n", params={"replace": True})
    assert (counts(replaced), "ids from 'id'" in replaced["notes"][0]) == ((1, 0, 3, 1), True)


def test_an_export_carries_the_equipment_into_a_site_that_lacks_it(api):
    site, other = api.site(origin=ORIGIN), api.site()
    site.admin("PUT", "zones/Hall", {"polygon": WEST})
    given = [{"id": "a", "lat": 52.0001, "lon": 4.0}, {"id": "b", "zone": "Hall"}, {"id": "c", "zone": "Attic"}]
    site.admin("PUT", "equipment", given)
    other.admin("PUT", "equipment/c", {"x": 1, "y": 1})
    other.admin("POST", "imports", content=api.http.get(f"{site.admin_path}/export").content)
    assert other.admin("GET", "equipment") == [{"id": "c", "x": 1, "y": 1}, *given[:2]]
    assert other.admin("GET", "transmitters/places")[1:] == site.admin("GET", "transmitters/places")[:2]
    assert "placed by latitude" in problem(api.http.patch(other.admin_path, json={"origin": None}), 409)


def test_heard_addresses_come_by_radio_and_the_strongest_first(api):
    site, one = api.site(), "00:11:22:33:44:5"
    wifi = [
        {"bssid": one + "0", "rssi": -70, "ssid": "staff"},
        {"bssid": one + "1", "rssi": -60, "ssid": "guest"},
        {"bssid": "00:11:22:99:99:99", "rssi": -30, "ssid": "mine_nomap"},
    ]
    beacons = [{"id": "c0:00:00:00:00:01", "rssi": -80}, {"id": "c0:00:00:00:00:02", "rssi": -85}]
    site.report([{"wifi": wifi, "ble": beacons, "time": "2024-03-01T10:00:00Z"}, {"wifi": wifi[:1]}])
    site.post("locate", {"device": "a", "ble": [{"id": "tv", "rssi": -50}], "ranges": [{"id": "uwb", "distance_m": 3}]})
    site.admin("PUT", f"equipment/{one}f", {"zone": "Hall"})

    def heard(**params):
        radios = site.admin("GET", "transmitters/heard", params=params)
        return [(each["addresses"], each.get("rssi"), each["scans"], each.get("listed")) for each in radios]

    tv, anchor = (["tv"], -50, 1, None), (["uwb"], None, 1, None)
    apart_beacons = [([each["id"]], each["rssi"], 1, None) for each in beacons]
    assert heard() == [tv, ([one + "1", one + "0"], -60, 2, one + "f"), *apart_beacons, anchor]
    assert heard(within_s=600) == [tv, ([one + "0"], -70, 1, one + "f"), anchor]
    assert site.admin("GET", "transmitters/heard")[1]["names"] == ["guest", "staff"]
    site.admin("DELETE", "devices/a")
    assert heard(within_s=600) == [([one + "0"], -70, 1, one + "f")]
