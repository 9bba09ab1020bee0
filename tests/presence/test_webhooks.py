import asyncio
import ssl
import threading
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
import trustme
from sqlalchemy import func, select, update

from app.services.alerts import addresses, outbox, silence
from app.services.alerts.addresses import check_address, checked_url
from app.services.runtime.live import receivers
from app.storage import sites
from app.storage.alert_tables import deliveries as delivery_table
from app.storage.alert_tables import webhooks as webhook_table
from app.storage.columns import now
from hereabouts import Alert, Client, InvalidInputError, NewWebhook
from hereabouts.wire.alerts import AlertFacts
from tests.presence.listener import SAID, listening
from tests.sightings.home import WEST, Home, heard
from tests.support import building
from tests.support.api import ADMIN_KEY, bearer, problem
from tests.support.servers import eventually
from workers.alerts import lanes, posting


@pytest.fixture
def listener(monkeypatch):
    monkeypatch.setattr(lanes, "FIRST_PAUSE_S", 0.05)
    with listening() as running:
        yield running


def queue(site, *details):
    with site.api.context.database.write() as connection:
        [site_pk] = [row.pk for row in sites.every(connection) if row.id == site.id]
        for detail in details:
            outbox.queue(connection, site_pk, Alert("drift", now(), AlertFacts(site=site.id, detail=detail)))


def deliveries(site, hook):
    return site.admin("GET", f"webhooks/{hook['id']}/deliveries")


def settled(site, hook):
    return eventually(
        lambda: (found := deliveries(site, hook)) and all(each["status"] != "waiting" for each in found) and found
    )


def tried(site, hook):
    site.admin("POST", f"webhooks/{hook['id']}/test")
    return settled(site, hook)[0]


def details(listener, hook):
    return [each["data"]["detail"] for each in listener.alerts(hook)]


# Only the validator sees these. It looks up no name and makes no connection.
@pytest.mark.parametrize(
    "host",
    [
        *(
            "169.254.169.254",
            "169.254.0.1:8080",
            "2852039166",
            "0xa9.0xfe.0xa9.0xfe",
            "169.254.169.254.",
            "a@169.254.1.1",
        ),
        *("[fe80::1]", "[::ffff:169.254.169.254]", "[64:ff9b::a9fe:a9fe]", "[2002:a9fe:a9fe::]", "[fd00:ec2::254]"),
        "100.100.100.200",
    ],
)
def test_link_local_and_metadata_addresses_are_refused_however_they_are_written(host):
    with pytest.raises(InvalidInputError, match="link-local"):
        checked_url(f"http://{host}/hook")


def test_the_validator_takes_private_hosts_and_only_http():
    assert checked_url(" HTTP://192.168.1.5:8123/api/webhook/x ") == "http://192.168.1.5:8123/api/webhook/x"
    assert checked_url("https://küche.example") == "https://xn--kche-0ra.example/"
    for url in ("file:///etc/passwd", "ftp://host/", "host/path", "http://", "http://host:99999/"):
        with pytest.raises(InvalidInputError, match="must look like"):
            checked_url(url)
    for address in ("fe80::1%eth0", "0.0.0.0", "224.0.0.1"):
        with pytest.raises(InvalidInputError):
            check_address(address)


def test_a_name_is_checked_by_its_addresses_at_each_delivery(sqlite_api, monkeypatch):
    site = sqlite_api.site()
    with listening(host="localhost") as listener:
        hook = listener.subscribe(site, "hook", ["drift"])
        assert tried(site, hook)["status"] == "delivered"
        assert listener.requests[0][1]["host"] == listener.url.removeprefix("http://")
        monkeypatch.setattr(addresses, "_METADATA", [addresses.ip_network("127.0.0.1")])
        assert tried(site, hook)["outcome"].startswith("Nothing was sent")
        assert len(listener.requests) == 1


def test_a_certificate_must_be_trusted_and_name_the_host(sqlite_api, monkeypatch):
    site, authority = sqlite_api.site(), trustme.CA()
    server, client = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), ssl.create_default_context()
    authority.issue_cert("localhost").configure_cert(server)
    authority.configure_trust(client)
    with listening(server, "localhost") as listener:
        hook = listener.subscribe(site, "hook", ["drift"])
        assert tried(site, hook)["outcome"] == "Its certificate is not trusted."
        monkeypatch.setattr(posting, "_trusted", lambda: client)
        assert tried(site, hook)["status"] == "delivered"
        listener.url = listener.url.replace("localhost", "127.0.0.1")
        assert tried(site, listener.subscribe(site, "hook", ["drift"]))["outcome"] == "Its certificate is not trusted."


def test_only_an_admin_sets_webhooks_and_the_secret_is_shown_once(sqlite_api, listener):
    site, other, wanted = sqlite_api.site(), sqlite_api.site(), {"url": listener.url, "types": ["enter"]}
    path = f"{site.admin_path}/webhooks"
    assert problem(sqlite_api.http.post(path, json=wanted, headers=bearer(site.key("reporter"))), 403)
    assert "go together" in problem(sqlite_api.http.post(path, json=wanted | {"types": ["crowded"]}), 422)
    assert "no zone 'Attic'" in problem(sqlite_api.http.post(path, json=wanted | {"zones": ["Attic"]}), 404)
    with Client(sqlite_api.url, ADMIN_KEY) as client:
        issued = client.create_webhook(site.id, NewWebhook(**wanted))
        changed = client.change_webhook(site.id, issued.id, NewWebhook(**wanted, name="Nurses"))
        assert client.webhooks(site.id) == [changed]
        assert issued.secret.startswith("whsec_")
        assert "whsec_" not in sqlite_api.http.get(path).text
        assert problem(sqlite_api.http.delete(f"{other.admin_path}/webhooks/{issued.id}"), 404)
        assert client.try_webhook(site.id, issued.id).id == client.deliveries(site.id, issued.id)[0].id
        client.delete_webhook(site.id, issued.id)
        assert client.webhooks(site.id) == []


def test_alerts_wait_in_their_order_while_the_receiver_is_down_and_keep_their_ids(api, listener):
    site, statuses = api.site(), [503, 503]
    listener.answer = lambda path: statuses.pop() if statuses else 200
    hook = listener.subscribe(site, "hook", ["drift"])
    queue(site, "first", "second", "third")
    assert [(each["status"], each["attempts"]) for each in settled(site, hook)] == [("delivered", n) for n in (1, 1, 3)]
    assert details(listener, hook) == ["first", "first", "first", "second", "third"]
    assert len({each["id"] for each in listener.alerts(hook)}) == 3


def test_an_alert_that_is_refused_is_tried_again_and_holds_up_no_other(api, listener):
    site, statuses = api.site(), [500]
    listener.answer = lambda path: statuses.pop() if statuses else 200
    hook = listener.subscribe(site, "hook", ["drift"])
    queue(site, "first", "second")
    settled(site, hook)
    assert details(listener, hook) == ["first", "second", "first"]


def test_a_slow_receiver_holds_up_nothing_else(sqlite_api, listener):
    site, released = sqlite_api.site(), threading.Event()
    listener.answer = lambda path: 204 if path == "/quick" or released.wait() else 0
    slow, quick = (listener.subscribe(site, path, ["drift"]) for path in ("slow", "quick"))
    queue(site, "first", "second")
    assert len(settled(site, quick)) == 2
    eventually(lambda: listener.alerts(slow))
    assert [(each["status"], each["attempts"]) for each in deliveries(site, slow)] == [("waiting", 0)] * 2
    released.set()
    settled(site, slow)


def test_no_redirect_is_followed_and_nothing_of_an_answer_is_shown(sqlite_api, listener, monkeypatch):
    site, listener.answer = sqlite_api.site(), lambda path: 307
    hook = listener.subscribe(site, "hook", ["drift"])
    found = tried(site, hook)
    assert (found["status"], [path for path, *_ in listener.requests]) == ("failed", ["/hook"])
    assert "307" in found["outcome"]
    assert SAID not in str(found)
    monkeypatch.setattr(posting, "TIMEOUT_S", 0)
    assert tried(site, hook)["outcome"] == "No answer came in time."


def test_a_receiver_that_is_gone_switches_its_webhook_off(sqlite_api, listener):
    site, listener.answer = sqlite_api.site(), lambda path: 410
    hook = listener.subscribe(site, "hook", ["drift"])
    queue(site, "first", "second")
    assert [each["status"] for each in settled(site, hook)] == ["failed"] * 2
    queue(site, "third")
    assert [(each["enabled"], each["waiting"]) for each in site.admin("GET", "webhooks")] == [(False, 0)]


def test_what_has_waited_too_long_is_given_up_and_a_mended_address_gets_the_rest(api, listener, monkeypatch):
    site, listener.answer = api.site(), lambda path: 503 if path == "/wrong" else 200
    hook = listener.subscribe(site, "wrong", ["drift"])
    queue(site, "old")
    with monkeypatch.context() as patch:
        patch.setattr(lanes, "GIVE_UP_AFTER", timedelta(0))
        lanes.give_up_stale(api.context.database)
    queue(site, "first", "second", "third")
    monkeypatch.setattr(lanes, "MAX_WAITING", 2)
    lanes.give_up_stale(api.context.database)
    mended = site.admin("PUT", f"webhooks/{hook['id']}", {"url": f"{listener.url}/right", "types": ["drift"]})
    assert [each["status"] for each in settled(site, hook)] == ["delivered", "delivered", "failed", "failed"]
    assert details(listener, hook | mended) == ["second", "third"]


def test_switching_a_webhook_off_keeps_only_the_latest_of_what_waited(sqlite_api, listener):
    site, listener.answer = sqlite_api.site(), lambda path: 503
    hook = listener.subscribe(site, "hook", ["drift"])
    queue(site, *map(str, range(150)))
    site.admin("PUT", f"webhooks/{hook['id']}", {"url": hook["url"], "types": ["drift"], "enabled": False})
    with sqlite_api.context.database.read() as connection:
        assert connection.scalar(select(func.count()).where(delivery_table.c.webhook_id == hook["id"])) == 100


def test_a_test_that_is_asked_for_during_a_failing_attempt_does_not_wait_out_a_long_rest(sqlite_api, listener):
    site, released = sqlite_api.site(), threading.Event()
    listener.answer = lambda path: 503 if released.wait() and len(listener.requests) == 1 else 200
    hook = listener.subscribe(site, "hook", ["drift"])
    with sqlite_api.context.database.write() as connection:
        connection.execute(update(webhook_table).where(webhook_table.c.id == hook["id"]).values(outages=16))
    queue(site, "first")
    eventually(lambda: listener.requests)
    site.admin("POST", f"webhooks/{hook['id']}/test")
    released.set()
    settled(site, hook)
    assert [each["type"] for each in listener.alerts(hook)] == ["drift", "test", "drift"]


def test_a_failed_calibration_and_drift_are_each_told_once(sqlite_api, listener):
    site = sqlite_api.site()
    hook = listener.subscribe(site, "hook", ["drift", "failed_calibration"])
    site.report([building.report(1, 1)])
    job = sqlite_api.wait(site.start_calibration())
    assert job["status"] == "failed"
    site.report(building.survey())
    site.calibrate()
    for day in (1, 2):
        site.report(building.survey(day=day, seed=day, replaced=4))
        eventually(lambda: site.admin("GET", "health")["drifting"])
    settled(site, hook)
    failure, drift = listener.alerts(hook)
    assert (failure["type"], failure["data"]) == (
        "failed_calibration",
        {"site": site.id, "job": job["id"], "detail": job["detail"]},
    )
    assert (drift["type"], bool(drift["data"]["detail"])) == ("drift", True)


def test_no_receiver_is_called_silent_while_redis_is_away_and_other_processes_may_hear_it(monkeypatch):
    site, told, clock_s = SimpleNamespace(pk=1), [], [1_000.0]
    known = SimpleNamespace(signs={"hall": receivers.Signs(heard_s=1_000.0, pace_s=1.0)})
    live = SimpleNamespace(is_up=AsyncMock())
    sites_and_keys = SimpleNamespace(sites={"main": site})
    service = SimpleNamespace(
        live=live, receivers={1: known}, receivers_of=lambda _: known, sites_and_keys=sites_and_keys
    )
    monkeypatch.setattr(silence, "time", SimpleNamespace(time=lambda: clock_s[0]))
    monkeypatch.setattr(silence.SilenceWatch, "_queue", lambda *_: told.append(clock_s[0]))
    watch = silence.SilenceWatch(service)
    for clock_s[0], live.is_up.return_value in [
        (1_100, False),
        (1_101, True),
        (1_131, True),
        (1_132, False),
        (1_200, True),
    ]:
        asyncio.run(watch.look())
    assert told == [1_131]


def test_a_receiver_that_falls_silent_is_told_of_once(sqlite_api, listener, monkeypatch):
    monkeypatch.setattr(receivers.Signs, "patience_s", 1.0)
    home = Home.on(sqlite_api, calibrated=False)
    hook = listener.subscribe(home.site, "hook", ["silent_receiver"])
    home.send(heard(WEST))
    others = heard(WEST, receivers=["kitchen", "pantry", "bedroom"])
    home.keep_sending(others, lambda: listener.alerts(hook))
    home.keep_sending(heard(WEST, receivers=["kitchen", "pantry"]), lambda: len(listener.alerts(hook)) > 1)
    assert [each["data"]["receiver"] for each in listener.alerts(hook)] == ["study", "bedroom"]
