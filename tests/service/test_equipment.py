import pytest

from hereabouts.wire.equipment import MAX_EQUIPMENT
from tests.support.api import bearer, problem
from tests.support.building import ACCESS_POINTS, address

LISTED = [{"id": address(number), "x": x, "y": y} for number, (x, y) in enumerate(ACCESS_POINTS)]
ORIGIN = {"lat": 52.0, "lon": 4.0}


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
