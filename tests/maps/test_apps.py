"""What a key that is no admin's gets of a site."""

import json
from contextlib import contextmanager
from itertools import takewhile

import numpy as np
import pytest
import shapely

from tests.clients import home
from tests.maps.files import ORIGIN, box, collection, feature, office, on_earth
from tests.support import building
from tests.support.api import bearer, problem
from tests.support.servers import eventually

PLAN = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 3"/>'


@pytest.fixture(scope="module")
def site(sqlite_api):
    site = sqlite_api.surveyed_site(origin=ORIGIN)
    ground = feature(box(0, 0, 12, 9)[::-1], box(1, 1, 2, 2), type="floor")
    site.admin("POST", "map", content=collection(ground, *office(list)[1:]))
    site.admin("PUT", "floors/0/plan", content=PLAN, params={"width_m": 12, "x": -1, "y": 2})
    site.admin("PUT", "equipment", [{"id": building.address(0), "x": 0, "y": 0}, {"id": "node", "zone": "Mere name"}])
    return site


def get(site, path, key, headers=(), **params):
    return site.api.http.get(f"{site.path}/{path}", headers=bearer(key) | dict(headers), params=params)


def test_any_key_reads_the_map_as_rfc_7946_has_it(site):
    response = get(site, "map", key := site.key("requester"))
    assert response.headers["content-type"] == "application/geo+json"
    floor, *zones = response.json()["features"]
    assert [each["properties"] for each in zones] == [{"kind": "zone", "name": n, "floor": 0} for n in ("Café", "Lab")]
    [ring] = zones[1]["geometry"]["coordinates"]
    assert (ring[0], shapely.LinearRing(ring).is_ccw) == (ring[-1], True)
    assert shapely.hausdorff_distance(shapely.Polygon(ring), shapely.Polygon(on_earth(box(6, 0, 12, 9)))) < 1e-7
    assert [shapely.LinearRing(ring).is_ccw for ring in floor["geometry"]["coordinates"][0]] == [True, False]
    plan = floor["properties"]["plan"]
    assert np.allclose([plan["lower_left"], plan["lower_right"]], on_earth([(-1, 2), (11, 2)]), 0, 1e-7)
    picture = site.api.http.get(plan["url"], headers=bearer(key))
    assert (picture.content, "sandbox" in picture.headers["content-security-policy"]) == (PLAN, True)
    assert not any(word in response.text for word in (building.address(0), "node", "Mere name"))
    in_metres = get(site, "map", key, units="metres").json()
    assert (in_metres["units"], in_metres["features"][0]["properties"]["plan"]["lower_left"]) == ("metres", [-1, 2])


def test_the_map_is_sent_again_only_when_it_has_changed(sqlite_api):
    site = sqlite_api.site()
    key = site.key("requester")
    assert "no origin" in problem(get(site, "map", key, units="degrees"), 409)
    for change in (
        lambda: site.admin("PUT", "zones/Lab", {"polygon": box(0, 0, 1, 1)}),
        lambda: site.admin("PATCH", "zones/Lab", {"name": "Hall"}),
        lambda: site.admin("PUT", "floors/0/plan", content=PLAN, params={"width_m": 12}),
        lambda: site.admin("PATCH", "", {"origin": ORIGIN}),
    ):
        known = {"If-None-Match": get(site, "map", key).headers["ETag"]}
        assert get(site, "map", key, known).status_code == 304
        change()
        assert get(site, "map", key, known).status_code == 200


@contextmanager
def following(site, key, **params):
    with site.api.http.stream("GET", f"{site.path}/events", headers=bearer(key), params=params) as stream:
        lines = stream.iter_lines()
        assert "listening" in next(lines)
        yield (json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:"))


def test_a_key_follows_its_own_devices_and_learns_of_no_other_nor_of_a_transmitter(site):
    own, other = site.key("requester"), site.key("requester")
    with following(site, own) as events, following(site, own, device="last") as only_last:
        for key, device, x in ((other, "phone", 10.5), (other, "theirs", 1.5), (own, "phone", 1.5), (own, "last", 1.5)):
            site.post("locate", building.scan(x, 4.5) | {"device": device}, key).raise_for_status()
        heard = list(takewhile(lambda event: (event["kind"], event["position"]["device"]) != ("enter", "last"), events))
        heard = [event for event in heard if event["position"]["device"] != "last"]
        assert next(only_last)["position"]["device"] == "last"
    assert {(event["position"]["device"], event["position"]["zone"]) for event in heard} == {("phone", "Café")}
    assert {"position", "enter"} <= {event["kind"] for event in heard}
    assert building.address(0) not in json.dumps(heard)


def test_a_tags_reader_follows_it_and_learns_of_no_receiver(sqlite_api):
    site = home.equipped(sqlite_api)
    reader = sqlite_api.call("POST", "/v1/admin/keys", {"role": "requester", "site": site.id})
    site.admin("PUT", "tags/watch", {"addresses": [home.WATCH], "readers": [reader["id"]]})
    site.admin("PUT", "tags/other", {"addresses": [home.STRANGER]})
    with following(site, reader["key"]) as events:
        for device, address in (("other", home.STRANGER), ("watch", home.WATCH)):
            heard = [{"receiver": node, "id": address, "rssi": rssi} for node, rssi in home.levels("hall").items()]
            eventually(lambda device=device, heard=heard: site.post("sightings", heard) and home.position(site, device))
        position = next(events)["position"]
    assert (position["device"], position["zone"], position["scan"]) == ("watch", "Hall", {})


def test_a_key_has_only_so_many_streams_at_once(site, monkeypatch):
    monkeypatch.setattr(site.api.settings, "streams_per_key", 2)
    key = site.key("requester")

    def opens(key):
        with site.api.http.stream("GET", f"{site.path}/events", headers=bearer(key)) as stream:
            return stream.is_success

    with following(site, key):
        with following(site, key):
            refused = get(site, "events", key)
            assert ("2 streams" in problem(refused, 429), "Retry-After" in refused.headers) == (True, True)
            assert opens(site.key("requester"))
        eventually(lambda: opens(key))
