import re
import time

import pytest

from app.services.runtime.live.state import COUNTING_WINDOW_S
from tests.support.api import Site, bearer, problem
from tests.support.building import report, scan
from tests.support.servers import eventually
from tests.support.services import hosted

PUBLIC = {"/health", "/health/ready"}


def operations(api, site_id):
    for path, methods in api.call("GET", "/openapi.json")["paths"].items():
        for method in methods:
            yield method, path, re.sub(r"{\w+}", "1", path.replace("{site}", site_id))


def test_every_route_but_health_needs_a_key(sqlite_api):
    routes = [each for each in operations(sqlite_api, sqlite_api.site().id) if each[1] not in PUBLIC]
    assert len(routes) > 30
    for method, _, url in routes:
        for header in ("", "Bearer guess"):
            response = sqlite_api.http.request(method, url, headers={"Authorization": header})
            assert problem(response, 401)
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_sites_key_opens_no_admin_route_and_no_other_site(sqlite_api):
    site, other = sqlite_api.site(), sqlite_api.site()
    key = bearer(site.key("reporter"))
    closed = [(method, url) for method, path, url in operations(sqlite_api, site.id) if path.startswith("/v1/admin")]
    for elsewhere in (other.id, "no-such-site"):
        closed += [(method, url) for method, path, url in operations(sqlite_api, elsewhere) if "{site}" in path]
    assert {sqlite_api.http.request(method, url, headers=key).status_code for method, url in closed} == {403}


def test_a_requester_locates_but_does_not_report(api):
    site = api.surveyed_site()
    key = site.key("requester")
    assert site.post("locate", scan(1, 1), key).status_code == 200
    assert "reporter" in problem(site.post("reports", report(1, 1), key), 403)
    assert problem(site.post("walks", {}, key), 403)


def test_a_key_is_lower_case_shown_once_and_stored_as_a_hash(sqlite_api):
    key = sqlite_api.site().key("reporter")
    assert key == key.lower()
    assert key not in sqlite_api.http.get("/v1/admin/keys").text
    assert all(key.encode() not in file.read_bytes() for file in sqlite_api.settings.data_dir.iterdir())


@pytest.mark.parametrize(
    ("wanted", "status"), [({"role": "reporter"}, 422), ({"role": "reporter", "site": "none"}, 404)]
)
def test_a_key_that_is_no_admins_needs_a_site(sqlite_api, wanted, status):
    assert "site" in problem(sqlite_api.http.post("/v1/admin/keys", json=wanted), status)


def test_a_key_works_at_once_in_another_process_until_it_is_revoked(idle_api):
    with hosted(idle_api.settings, jobs=False) as other:
        site = idle_api.site()
        made = idle_api.call("POST", "/v1/admin/keys", {"role": "reporter", "site": site.id})
        there = Site(other, site.id)
        assert there.post("reports", report(1, 1), made["key"]).status_code == 201
        idle_api.call("DELETE", f"/v1/admin/keys/{made['id']}")
        assert problem(site.post("reports", report(1, 1), made["key"]), 401)
        eventually(lambda: there.post("reports", report(1, 1), made["key"]).status_code == 401)


def test_a_deleted_sites_keys_do_not_open_its_namesake(api):
    site = api.site()
    key = site.key("reporter")
    site.admin("DELETE")
    assert problem(api.site(id=site.id).post("reports", report(1, 1), key), 401)


def test_a_key_over_its_rate_is_told_when_to_come_back(settings):
    settings.requests_per_minute = 4
    with hosted(settings, jobs=False) as first, hosted(settings, jobs=False) as second:
        site = first.site()
        key, other_key = site.key("reporter"), site.key("reporter")
        sites = [site, Site(second, site.id) if settings.broker_url else site] * 3
        eventually(lambda: time.time() % COUNTING_WINDOW_S < COUNTING_WINDOW_S - 5)
        responses = [each.post("reports", report(1, 1), key) for each in sites]
        assert [response.status_code for response in responses] == [201] * 4 + [429] * 2
        assert 0 < int(responses[-1].headers["Retry-After"]) <= COUNTING_WINDOW_S
        assert site.post("reports", report(1, 1), other_key).status_code == 201
        assert all(site.post("reports", report(1, 1)).status_code == 201 for _ in range(6))


def test_only_the_origins_that_the_operator_names_may_call_from_a_browser(sqlite_api):
    def allowed(api, origin):
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        asking["Access-Control-Request-Headers"] = "authorization,content-type,sent-at"
        answer = api.http.options("/v1/sites/a/locate", headers=asking)
        return answer.headers["access-control-allow-origin"] if answer.is_success else None

    assert allowed(sqlite_api, "https://app.example") is None
    with hosted(sqlite_api.settings.model_copy(update={"cors_origins": ["https://app.example"]}), jobs=False) as api:
        assert allowed(api, "https://app.example") == "https://app.example"
        assert allowed(api, "https://other.example") is None
