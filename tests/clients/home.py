"""A simulated home with a receiver in each of three rooms, which stand in a row."""

import math

ROOMS = {"kitchen": 0, "hall": 6, "bedroom": 12}
WATCH, STRANGER = "c2:00:00:00:00:01", "c2:00:00:00:00:66"


def levels(room):
    """What each receiver hears of a tag in `room`."""
    return {node: round(-55 - 30 * math.log10(1 + abs(x - ROOMS[room]))) for node, x in ROOMS.items()}


def equipped(api, site_id=None, **tags):
    """A calibrated site that knows only its receivers' rooms. `watch` is enrolled, unless `tags` says otherwise."""
    site = api.site(**{"id": site_id} if site_id else {})
    change = site.admin("PUT", "equipment", [{"id": room, "zone": room.title()} for room in ROOMS])
    assert api.wait(change["job"] or site.start_calibration("auto"))["status"] == "succeeded"
    for name, tag in (tags or {"watch": {"addresses": [WATCH]}}).items():
        site.admin("PUT", f"tags/{name}", tag)
    return site


def position(site, device="watch"):
    response = site.api.http.get(f"{site.path}/devices/{device}/position")
    return response.json() if response.is_success else {}


def devices(site):
    return [each["device"] for each in site.admin("GET", "devices")]
