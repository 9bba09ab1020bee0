from app.storage import sites
from app.storage.reports import remove_each
from tests.support.building import report
from tests.support.servers import eventually


def heard(x, rssi, name="ap", **fields):
    return {"wifi": [{"bssid": name, "rssi": rssi}], "location": {"x": x, "y": 0.5}} | fields


def levels(site):
    return {int(cell["x"]): (cell["reports"], cell["fingerprint"]["wifi"]) for cell in site.admin("GET", "cells")}


def test_a_cell_takes_the_mean_of_its_latest_period_and_the_others_keep_theirs(api):
    site = api.site(cell_size_m=1)
    site.report([heard(0.5, -50), heard(0.5, -60), heard(5.5, -80)])
    assert levels(site) == {0: (2, {"ap": -55}), 5: (1, {"ap": -80})}
    site.calibrate()
    site.report([heard(0.5, -40), heard(0.5, -45), heard(2.5, -65)])
    assert levels(site) == {0: (4, {"ap": -55}), 5: (1, {"ap": -80}), 2: (1, {"ap": -65})}
    site.calibrate()
    assert levels(site) == {0: (4, {"ap": -42.5}), 5: (1, {"ap": -80}), 2: (1, {"ap": -65})}


def test_a_cell_lies_where_its_reports_lie_on_average(api):
    site = api.site(cell_size_m=2)
    site.report([report(0.2, 0.4, time="2020-01-01T00:00:00Z"), report(1, 1, time="2021-01-01T01:00:00+01:00")])
    site.report(report(1, 1, location={"x": -0.5, "y": 1, "floor": -2}))
    [cell] = site.admin("GET", "cells", params={"floor": 0, "fingerprints": False})
    assert cell == {"x": 0.6, "y": 0.7, "floor": 0, "reports": 2, "updated": "2021-01-01T00:00:00Z"}
    assert site.admin("GET")["floors"] == [-2, 0]


def test_a_cell_keeps_bluetooth_and_csi_apart_from_wifi(api):
    site = api.site()
    csi = [{"bssid": "ap", "amplitude": [[[gain * (1 + n % 3) for n in range(30)]]]} for gain in (1, 100)]
    site.report([heard(0.5, -50, ble=[{"id": "ap", "rssi": -90}], csi=[entry]) for entry in csi])
    [cell] = site.admin("GET", "cells", params={"transmitter": "ap"})
    assert (cell["fingerprint"]["wifi"], cell["fingerprint"]["ble"]) == ({"ap": -50}, {"ap": -90})
    [mean] = cell["fingerprint"]["csi"]
    assert round(mean["amplitude"][0][2] / mean["amplitude"][0][0], 1) == 3


def test_erasing_a_device_takes_it_out_of_the_cells_at_once(api):
    site = api.site(cell_size_m=1)
    site.report([heard(0.5, -50), heard(5.5, -80)])
    site.calibrate()
    site.report([heard(0.5, -30, device="leaver"), heard(3.5, -60, device="leaver")])
    site.calibrate()
    assert site.admin("DELETE", "devices/leaver")["reports"] == 2
    assert levels(site) == {0: (1, {"ap": -50}), 5: (1, {"ap": -80})}


def test_a_floor_goes_with_the_only_device_that_reported_it(api):
    site = api.site()
    site.report([report(1, 1), report(1, 1, location={"x": 1, "y": 1, "floor": 11}, device="typist")])
    site.admin("DELETE", "devices/typist")
    assert site.admin("GET")["floors"] == [0]


def test_an_erasure_during_a_long_read_holds_up_nothing_and_is_scrubbed_afterwards(sqlite_api):
    site, database = sqlite_api.site(), sqlite_api.context.database
    site.report(report(1, 1, device="during-a-backup"))
    with database.snapshot() as reading:
        sites.every(reading)
        assert site.admin("DELETE", "devices/during-a-backup")["reports"] == 1
        assert site.report(report(1, 1))["accepted"] == 1
    files = list(sqlite_api.settings.data_dir.glob("*"))
    eventually(lambda: database.scrub() or all(b"during-a-backup" not in file.read_bytes() for file in files))


def test_cells_that_are_made_anew_find_their_reports_however_those_were_placed(sqlite_api):
    site = sqlite_api.site(cell_size_m=1, origin={"lat": 0, "lon": 0})
    site.admin("PUT", "zones/hall", {"floor": 2, "polygon": [[4, 4], [5, 4], [5, 5], [4, 5]]})
    places = [
        {"x": 0, "y": 0},
        {"x": -3.5, "y": 0, "floor": 1},
        {"lat": 1e-4, "lon": 0},
        {"zone": "hall"},
        {"zone": "a"},
    ]
    site.report([heard(0, -50, location=place) for place in places])
    before = site.admin("GET", "cells")
    site.report([heard(0, -30, location=place, device="leaver") for place in places])
    site.calibrate()
    site.admin("DELETE", "devices/leaver")
    assert len(before) == len(places)
    assert sorted(site.admin("GET", "cells"), key=str) == sorted(before, key=str)


def test_devices_counts_follow_reports_that_come_and_go_in_any_period(api):
    def counts():
        return {each["device"]: each["reports"] for each in site.admin("GET", "devices")}

    site = api.site(cell_size_m=1)
    site.report([heard(0.5, -50, device="a"), heard(5.5, -80, device="b"), heard(3.5, -70), heard(7.5, -90)])
    assert counts() == {"a": 1, "b": 1}
    site.calibrate()
    site.report(heard(0.5, -50, device="a"))
    assert counts() == {"a": 2, "b": 1}
    with api.context.database.write() as connection:  # as retention does, which ends no period
        row = next(each for each in sites.every(connection) if each.id == site.id)
        sites.change(connection, row.pk, reports=row.reports - len(remove_each(connection, row.pk, "device", ["b"])))
    site.report(heard(0.5, -50, device="c"))
    assert counts() == {"a": 2, "c": 1}
