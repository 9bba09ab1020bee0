"""A simulated flat of 16 × 6 m with four receivers, and the tags in it."""

import math
import time
from datetime import UTC, datetime

from tests.support.api import bearer
from tests.support.servers import eventually

RECEIVERS = {"kitchen": (1, 1), "pantry": (4, 5), "study": (12, 1), "bedroom": (15, 5)}
ROOMS = {"West": [[-2, -2], [8, -2], [8, 8], [-2, 8]], "East": [[8, -2], [18, -2], [18, 8], [8, 8]]}
WEST, EAST = (2, 2), (14, 4)
ADDRESS, STRANGER = "c2:00:00:00:00:01", "c2:ab:cd:ef:12:34"
# The sample of the Bluetooth Core specification.
IRK, PRIVATE_ADDRESS = "ec0234a357c8ad05341010a60a397d9b", "70:81:94:0D:FB:AA"
LONG_AGO = datetime(2019, 9, 6, tzinfo=UTC).timestamp()


def level(receiver, place):
    return round(-55 - 25 * math.log10(1 + math.dist(RECEIVERS[receiver], place)))


def heard(place, time_s=None, address=ADDRESS, receivers=RECEIVERS, **more):
    when = {} if time_s is None else {"time": datetime.fromtimestamp(time_s, UTC).isoformat()}
    return [{"receiver": name, "id": address, "rssi": level(name, place), **when, **more} for name in receivers]


def stay(place, start_s, seconds, **more):
    return [each for second in range(seconds) for each in heard(place, start_s + second, **more)]


class Home:
    def __init__(self, site):
        self.site = site

    @classmethod
    def on(cls, api, calibrated=True, **settings):
        site = api.site(**settings)
        for name, polygon in ROOMS.items():
            site.admin("PUT", f"zones/{name}", {"polygon": polygon})
        site.admin("PUT", "equipment", [{"id": name, "x": x, "y": y} for name, (x, y) in RECEIVERS.items()])
        if calibrated:
            site.calibrate("auto")
        return cls(site)

    def enrol(self, device="watch", **settings):
        return self.site.admin("PUT", f"tags/{device}", settings or {"addresses": [ADDRESS]})

    def put(self, device, **settings):
        return self.site.api.http.put(f"{self.site.admin_path}/tags/{device}", json=settings)

    def send(self, sightings, key=None):
        for first in range(0, len(sightings), 1_000):
            response = self.site.post("sightings", sightings[first : first + 1_000], key)
            assert response.status_code == 200, response.text
        return response.json()

    def ask(self, device="watch", key=None):
        return self.site.api.http.get(f"{self.site.path}/devices/{device}/position", headers=bearer(key) if key else {})

    def position(self, device="watch"):
        return self.site.api.call("GET", f"{self.site.path}/devices/{device}/position")

    def receivers(self):
        return {each["id"]: each for each in self.site.admin("GET", "receivers")}

    def keep_sending(self, sightings, until):
        """As live receivers do, without a time."""

        def again():
            self.send(sightings)
            time.sleep(0.1)
            return until()

        return eventually(again)
