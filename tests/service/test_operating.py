import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import problem
from tests.support.building import report
from tests.support.servers import eventually

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def test_a_site_needs_only_an_id_and_changes_only_what_is_named(api):
    made = api.call("POST", "/v1/admin/sites", {"id": "plain"})
    assert (made["cell_size_m"], made["auto_calibrate"], made["reports"], made["model"]) == (1.2, True, 0, None)
    assert api.call("PATCH", "/v1/admin/sites/plain", {"name": "Plain"}) == made | {"name": "Plain"}
    assert "already" in problem(api.http.post("/v1/admin/sites", json={"id": "plain"}), 409)


@pytest.mark.parametrize("body", [{}, {"id": "a/b"}, {"id": "a\n"}, {"id": "a", "cell_size_m": 0}, {"id": "a", "x": 1}])
def test_a_bad_site_is_refused(sqlite_api, body):
    assert problem(sqlite_api.http.post("/v1/admin/sites", json=body), 422)


def test_routing_errors_are_problems_too(sqlite_api):
    assert problem(sqlite_api.http.get("/nothing/here"), 404)
    assert problem(sqlite_api.http.delete("/health"), 405)
    assert "job_id" in problem(sqlite_api.http.get("/v1/admin/jobs/abc"), 422)


def test_a_plan_comes_back_as_it_was_sent_and_cannot_run_script(api):
    site = api.site()
    site.admin("PUT", "floors/-1/plan", content=SVG, params={"width_m": 40, "x": 2})
    plan = {"media_type": "image/svg+xml", "width_m": 40, "x": 2, "y": 0}
    assert site.admin("GET", "floors") == [{"floor": -1, "plan": plan, "outline": None}]
    response = api.http.get(f"{site.admin_path}/floors/-1/plan")
    assert (response.content, "sandbox" in response.headers["content-security-policy"]) == (SVG, True)
    assert problem(api.http.put(f"{site.admin_path}/floors/0/plan?width_m=4", content=b"%PDF-1.4"), 415)
    assert problem(api.http.put(f"{site.admin_path}/floors/0/plan?width_m=nan", content=SVG), 422)


def test_the_docs_page_loads_nothing_from_elsewhere(sqlite_api):
    assets = re.findall(r'(?:src|href)="([^"]+)"', sqlite_api.http.get("/docs").text)
    assert len(assets) >= 2
    assert all(asset.startswith("/") and sqlite_api.http.get(asset).is_success for asset in assets)


def test_the_examples_in_the_api_docs_work(sqlite_api):
    paths = sqlite_api.call("GET", "/openapi.json")["paths"]
    examples = [
        (
            method,
            re.sub(r"{\w+}", "demo", path.replace("{batch}", "import-demo")),
            operation["requestBody"]["content"]["application/json"]["example"],
        )
        for path, methods in paths.items()
        for method, operation in methods.items()
        if "application/json" in operation.get("requestBody", {}).get("content", {})
    ]
    examples.sort(key=lambda each: (each[1] != "/v1/admin/sites", "reports" not in each[1], "locate" in each[1]))
    assert len(examples) >= 10
    made = {}
    for method, url, body in examples:
        if url.endswith(("/stays/demo", "/webhooks/demo")):
            parent = url.removesuffix("/demo")
            url = f"{parent}/{made[parent].json()['id']}"
        if "locate" in url:
            eventually(lambda: sqlite_api.call("GET", "/v1/admin/sites/demo")["model"])
        made[url] = sqlite_api.http.request(method, url, json=body)
        assert made[url].is_success, url


def test_metrics_count_requests_by_route_and_reports_by_site(api):
    def samples():
        families = text_string_to_metric_families(api.http.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    site, timed = api.site(), ("hereabouts_request_seconds_count", "send_reports", "201")
    before = samples().get(timed, 0)
    site.report([report(1, 1)] * 3)
    after = samples()
    assert (after[timed] - before, after["hereabouts_reports", site.id], after["hereabouts_database_up",]) == (1, 3, 1)
    assert api.call("GET", "/health/ready") == {"tracking": True}


def test_erasing_a_device_named_dot_dot_cannot_delete_its_site(sqlite_api):
    site = sqlite_api.site()
    site.report(report(1, 1, device=".."))
    assert sqlite_api.http.delete(f"{site.admin_path}/", follow_redirects=True).status_code == 404
    assert site.admin("DELETE", "devices/%2E%2E")["reports"] == 1
