"""FIND3's passive scanner, the Ruuvi Gateway and Meraki's cloud, by their wire formats."""

import time
from datetime import UTC, datetime

import pytest

from tests.clients import home
from tests.clients.messages import Find3, anonymous
from tests.support.api import ADMIN_KEY, bearer, problem
from tests.support.servers import eventually

VALIDATOR = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture
def site(sqlite_api):
    return home.equipped(sqlite_api)


def issued(site, role="reporter"):
    return site.api.call("POST", "/v1/admin/keys", {"role": role, "site": site.id})


def malformed(site, source):
    return site.admin("GET", "health")["malformed"].get(source, 0)


def passive(scanner, room, radio="bluetooth"):
    for node, rssi in home.levels(room).items():
        heard = {radio: {home.WATCH.upper(): rssi, home.STRANGER: -40}}
        reply = scanner.post("/passive", {"f": "home", "d": node.title(), "t": 1_790_000_000_000, "s": heard})
    return reply


def test_find3s_passive_scanners_have_only_an_enrolled_tag_followed(site):
    reply = passive(Find3(site.api, site.key("reporter")), "bedroom")
    assert (reply["success"], reply["message"][:11]) == (True, "took 1 of 2")
    found = Find3(site.api, ADMIN_KEY).get(f"/api/v1/location_basic/{site.id}/watch")
    assert (found["data"]["loc"], home.devices(site)) == ("Bedroom", ["watch"])
    assert not passive(Find3(site.api, site.key("requester")), "hall")["success"]
    assert not Find3(site.api, site.key("reporter")).post("/passive", {"f": "home", "s": {}})["success"]
    assert malformed(site, "find3") == 1


def test_find3s_passive_learning_surveys_with_a_tag_that_only_an_admin_can_enrol(sqlite_api):
    site = sqlite_api.site()
    scanner, admin = Find3(sqlite_api, site.key("reporter")), Find3(sqlite_api, ADMIN_KEY)
    name = f"wifi-{home.WATCH}"

    def setting(sender, **fields):
        return sender.post("/api/v1/settings/passive", {"family": site.id, "window": 90} | fields)

    assert "only an admin key" in setting(scanner, device=name, location="attic")["message"]
    assert "wifi- or bluetooth-" in setting(admin, device=home.WATCH, location="attic")["message"]
    assert (setting(admin)["success"], setting(admin, device=name)["success"], site.admin("GET", "tags")) == (
        True,
        True,
        [],
    )

    assert setting(admin, device=name.upper(), location="Attic")["success"]
    [pinned] = site.admin("GET", "devices")
    for fields in {"location": "Kitchen"}, {}:
        assert "another key is surveying" in setting(scanner, device=name, **fields)["message"]
    assert site.admin("GET", "devices") == [pinned]
    assert setting(admin, device=name)["success"]
    assert setting(scanner, device=name, location="Hall")["success"]
    assert setting(scanner, device=name, location="Kitchen")["success"]
    report = eventually(lambda: passive(scanner, "kitchen", "wifi") and site.exported("reports"))[-1]
    assert (report["device"], report["location"]) == (name, {"zone": "kitchen"})
    assert {each["bssid"]: each["rssi"] for each in report["wifi"]} == home.levels("kitchen")
    assert setting(scanner, device=name)["success"]
    assert [(each["device"], each["pin"]) for each in site.admin("GET", "devices")] == [(name, None)]


def test_ruuvi_gateways_post_with_a_bearer_key(site):
    def post(node, tags, key):
        body = {"data": {"coordinates": "", "timestamp": int(time.time()), "gw_mac": node, "tags": tags}}
        return anonymous(site.api, "POST", "/ruuvi", body, headers=bearer(key))

    key = site.key("reporter")
    for node, rssi in home.levels("kitchen").items():
        heard = {"rssi": rssi, "timestamp": int(time.time()), "data": "020106"}
        receipt = post(node, {home.WATCH.upper(): heard, home.STRANGER: heard, "torn": {}}, key).json()
    assert (receipt, home.position(site)["zone"]) == ({"accepted": 1, "ignored": 2}, "Kitchen")
    assert post("C2:00:00:00:00:0A", {}, key).is_success
    assert "c2:00:00:00:00:0a" in [each["id"] for each in site.admin("GET", "receivers")]
    assert anonymous(
        site.api, "POST", "/ruuvi/", {"data": {"gw_mac": "hall", "tags": {}}}, headers=bearer(key)
    ).is_success
    assert "gw_mac" in problem(post(None, {}, key), 422)
    assert malformed(site, "ruuvi") == 4
    problem(post("hall", {}, site.key("requester")), 403)
    problem(post("hall", {}, "wrong"), 401)


def meraki_post(secret, room):
    records = [{"apMac": node, "rssi": rssi} for node, rssi in home.levels(room).items()]
    locations = [{"time": datetime.now(UTC).isoformat(), "rssiRecords": records}]
    observations = [{"clientMac": each, "locations": locations} for each in (home.WATCH, home.STRANGER)]
    return {"version": "3.0", "secret": secret, "type": "BLE", "data": {"observations": observations}}


def test_merakis_cloud_validates_the_url_and_posts_with_the_key_as_its_secret(site):
    key = issued(site)
    path = f"/meraki/{key['id']}/{VALIDATOR}"
    validated = anonymous(site.api, "GET", path)
    assert (validated.text, validated.headers["content-type"]) == (VALIDATOR, "text/plain; charset=utf-8")
    assert anonymous(site.api, "GET", f"{path}/").text == VALIDATOR
    for secret in ("", "wrong", site.key("reporter"), ADMIN_KEY):
        problem(anonymous(site.api, "POST", path, meraki_post(secret, "kitchen")), 401)
    assert home.position(site) == {}
    assert anonymous(site.api, "POST", path, meraki_post(key["key"], "hall")).json() == {"accepted": 3, "ignored": 3}
    assert home.position(site)["zone"] == "Hall"
    assert "V3" in problem(anonymous(site.api, "POST", path, meraki_post(key["key"], "hall") | {"version": "2.1"}), 422)
    assert malformed(site, "meraki") == 1

    problem(anonymous(site.api, "GET", f"/meraki/{key['id']}/%3Cb%3E"), 422)
    site.api.call("DELETE", f"/v1/admin/keys/{key['id']}")
    for key_id in (key["id"], issued(site, "requester")["id"], "environment"):
        for method in ("GET", "POST"):
            problem(anonymous(site.api, method, f"/meraki/{key_id}/{VALIDATOR}"), 401)
