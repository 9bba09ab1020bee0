"""A simulated surveyor stands at x = 1 from second 0 to 10, and at x = 9 from second 15 to 25."""

import pytest

from app.services.surveying import stay_scans
from tests.support.api import problem
from tests.support.building import scan
from tests.support.timeline import Timeline

AT_FIRST, AT_SECOND = range(1, 10, 2), range(17, 25, 2)
TRUTH = dict.fromkeys(AT_FIRST, 1) | dict.fromkeys(AT_SECOND, 9)


class Survey:
    def __init__(self, api, monkeypatch):
        self.site, self.time = api.site(), Timeline(monkeypatch)
        self.key = self.site.key("reporter")

    def start(self, second, x, duration_s=10):
        self.time.seconds = second
        wanted = {"device": "phone", "location": {"x": x, "y": 1}, "duration_s": duration_s}
        return self.site.admin("POST", "stays", wanted)

    def confirm(self, second, stay, stood_s, **more):
        self.time.seconds = second
        return self.site.admin("PATCH", f"stays/{stay['id']}", {"stood_s": stood_s} | more)

    def send(self, second, taken=None, slow_s=0, timed=True, says_when=False, route="reports"):
        self.time.seconds = second
        reports = [
            scan(1, 1)
            | {"device": "phone", "id": str(each)}
            | ({"time": self.time.moment(each - slow_s).isoformat()} if timed else {})
            for each in taken or [second]
        ]
        headers = {"Sent-At": self.time.moment(second - slow_s).isoformat()} if says_when else {}
        return self.site.post(route, reports if route == "reports" else reports[0], self.key, headers=headers)

    def walk_the_round(self, each_second=lambda second: None):
        for second in range(30):
            if second in (0, 15):
                stay = self.start(second, 9 if second else 1)
            if second % 15 in (0, 10):
                self.confirm(second, stay, second % 15)
            each_second(second)

    @property
    def placed(self):
        return {int(each["id"]): each["location"]["x"] for each in self.site.exported() if "location" in each}

    @property
    def counts(self):
        return [each["scans"] for each in reversed(self.site.admin("GET", "stays"))]


@pytest.fixture
def survey(sqlite_api, monkeypatch):
    return Survey(sqlite_api, monkeypatch)


def test_scans_are_placed_as_far_as_their_stay_is_confirmed_and_go_with_it(api, monkeypatch):
    survey = Survey(api, monkeypatch)
    stay = survey.start(0, x=1)
    for second in (1, 3, 5):
        survey.send(second)
    assert (survey.placed, survey.counts) == ({}, [])
    assert survey.confirm(6, stay, 2)["scans"] == 1
    assert survey.confirm(7, stay, 1)["scans"] == 1
    assert survey.confirm(8, stay, 4, stop=True)["scans"] == 2
    assert survey.confirm(9, stay, 9)["scans"] == 2
    survey.send(9)
    assert survey.placed == {1: 1, 3: 1}

    assert survey.site.admin("DELETE", f"stays/{stay['id']}", params={"dry_run": True})["reports"] == 2
    assert survey.counts == [2]
    assert survey.site.admin("DELETE", f"stays/{stay['id']}")["reports"] == 2
    survey.send(10, taken=[2])
    assert (survey.placed, survey.counts, survey.site.count) == ({}, [], 3)
    assert "discarded" in problem(
        api.http.patch(f"{survey.site.admin_path}/stays/{stay['id']}", json={"stood_s": 1}), 404
    )


def test_a_tap_that_arrives_late_and_is_never_confirmed_disturbs_no_other_stay(survey):
    true = survey.start(0, x=1)
    survey.confirm(0, true, 0)
    survey.start(2, x=5)
    survey.send(3)
    survey.send(11)
    survey.confirm(11, true, 10)
    assert (survey.placed, survey.counts) == ({3: 1}, [1])


@pytest.mark.parametrize("says_when", [False, True])
@pytest.mark.parametrize("slow_s", [0, 15, 60, -60])
def test_a_wrong_clock_is_corrected(survey, slow_s, says_when):
    def scan_now(second):
        if second in (*TRUTH, 12, 27):
            survey.send(second, slow_s=slow_s, says_when=says_when)

    survey.walk_the_round(scan_now)
    assert survey.placed == TRUTH
    assert [(each["scans"], each["clock_lag_s"]) for each in survey.site.admin("GET", "stays")] == [
        (4, slow_s),
        (5, slow_s),
    ]


@pytest.mark.parametrize("together", [True, False])
def test_a_queue_with_right_times_gives_each_scan_its_own_stay(survey, together):
    survey.walk_the_round()
    queue = sorted([*TRUTH, 12])
    for number, lot in enumerate([queue] if together else [[each] for each in queue]):
        survey.send(31 + number / 10, taken=lot)
    assert survey.placed == TRUTH
    assert survey.send(40, taken=queue).json() == {"accepted": 0, "duplicates": 10, "rejected": []}
    assert survey.counts == [5, 4]


def test_a_queue_without_times_is_not_placed_at_the_next_stay(survey):
    def scan_now(second):
        if second == 17:
            for number, queued in enumerate((3, 5, 7)):
                survey.send(17 + number / 10, taken=[queued], timed=False)
        elif second in (1, 19, 21):
            survey.send(second, timed=False)

    survey.walk_the_round(scan_now)
    assert survey.placed == {1: 1, 19: 9, 21: 9}
    assert survey.site.admin("GET", "stays")[0]["doubted"] == 3
    assert survey.send(30, taken=[1], timed=False).json()["duplicates"] == 1


@pytest.mark.parametrize(("since_s", "placed"), [(-16, 10), (-1, 0)])
def test_a_fast_stream_without_times_is_placed_but_not_a_queue_that_is_still_draining(survey, since_s, placed):
    for fifths in range(5 * since_s, 11):
        survey.send(fifths / 5, timed=False)
        if fifths == 0:
            stay = survey.start(0.1, x=1)
    assert survey.confirm(3, stay, 2.9)["scans"] == placed


def test_a_scan_that_was_only_located_is_stored_only_once_it_is_placed(survey):
    stay = survey.start(0, x=1)
    for second in (1, 5):
        survey.send(second, route="locate")
    assert survey.site.count == 0
    survey.confirm(6, stay, 3, stop=True)
    assert [each["location"]["x"] for each in survey.site.exported()] == [1]
    assert survey.site.count == 1


def test_a_stay_that_is_confirmed_only_at_its_end_places_any_number_of_scans(survey, monkeypatch):
    monkeypatch.setattr(stay_scans, "_MAX_CANDIDATES", 2)
    stay = survey.start(0, x=1)
    for second in AT_FIRST:
        survey.send(second)
    assert survey.confirm(10, stay, 10)["scans"] == len(AT_FIRST)


def test_erasing_a_device_leaves_no_stay_and_no_waiting_scan(survey):
    survey.confirm(0, survey.start(0, x=1), 0)
    survey.send(1, route="locate")
    survey.site.admin("DELETE", "devices/phone")
    with survey.site.api.context.database.read() as connection:
        for table in ("stays", "stay_candidates", "sender_clocks"):
            of_site = f"SELECT count(*) FROM {table} JOIN sites ON site_pk = pk WHERE sites.id = ?"
            assert connection.exec_driver_sql(of_site, (survey.site.id,)).scalar() == 0


@pytest.mark.parametrize("text", ["noon", "2026-03-01T10:00:00", "0001-01-01T00:00:00+14:00"])
def test_an_unreadable_time_of_sending_is_refused(survey, text):
    assert "Sent-At" in problem(survey.site.post("reports", scan(1, 1), headers={"Sent-At": text}), 422)


def test_a_located_scan_that_a_stay_cannot_store_is_refused_with_the_cause(survey):
    survey.start(0, x=1)
    asked = scan(1, 1) | {"device": "phone"}
    asked["wifi"].append({"bssid": "-", "rssi": -70, "age_ms": 30_000})
    assert "'-' is no transmitter id" in problem(survey.site.post("locate", asked, survey.key), 422)
