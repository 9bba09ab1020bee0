"""Once a revocation has been answered, no process sends that key another event."""

import json
from contextlib import ExitStack
from itertools import islice

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from app.services.runtime import service
from tests.clients.messages import Find3
from tests.support.api import Site, bearer
from tests.support.building import scan
from tests.support.services import hosted


@pytest.fixture
def processes(settings, monkeypatch):
    """A site as the process that revokes sees it, and as the one with the listener does."""
    # With no regular refresh, the revocation always falls between two.
    monkeypatch.setattr(service, "_REFRESH_S", 3_600)
    with ExitStack() as running:
        revoking = running.enter_context(hosted(settings))
        listening = running.enter_context(hosted(settings, jobs=False)) if settings.broker_url else revoking
        site = revoking.surveyed_site()
        yield site, Site(listening, site.id)


def revoke_between_two_locates(site, key):
    site.locate(scan(1, 1) | {"device": "before"})
    yield
    site.api.call("DELETE", f"/v1/admin/keys/{key['id']}")
    site.locate(scan(1, 1) | {"device": "after"})
    yield


def test_on_the_stream_of_events(processes):
    site, elsewhere = processes
    key = site.api.call("POST", "/v1/admin/keys", {"role": "admin"})
    steps = revoke_between_two_locates(site, key)
    with elsewhere.api.http.stream("GET", f"{site.admin_path}/events", headers=bearer(key["key"])) as stream:
        lines = stream.iter_lines()
        assert "listening" in next(lines)
        next(steps)
        events = (json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:"))
        # The second comes a moment later, and may rightly be sent until the revocation.
        told = [(event["kind"], event["position"]["device"]) for event in islice(events, 2)]
        assert told == [("position", "before"), ("back", "before")]
        next(steps)
        assert list(events) == []


def test_on_find3s_socket(processes):
    site, elsewhere = processes
    key = site.api.call("POST", "/v1/admin/keys", {"role": "admin"})
    steps = revoke_between_two_locates(site, key)
    with connect(Find3(elsewhere.api, key["key"]).socket_url().replace("family=home", f"family={site.id}")) as socket:
        next(steps)
        assert json.loads(socket.recv(10))["sensors"]["d"] == "before"
        next(steps)
        with pytest.raises(ConnectionClosed, match="revoked"):
            socket.recv(10)
