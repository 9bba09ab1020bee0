from tests.clients import home
from tests.clients.test_receiver_imports import log
from tests.support.api import problem

# The example in the Bluetooth Core Specification.
IRK, ITS_ADDRESS = "ec0234a357c8ad05341010a60a397d9b", "70:81:94:0D:FB:AA"


def test_an_uploaded_log_gives_only_the_tags_that_are_enrolled_or_named(sqlite_api):
    site, text = sqlite_api.site(), log().replace(home.WATCH, ITS_ADDRESS)
    assert "enrol your tags" in problem(sqlite_api.http.post(f"{site.admin_path}/imports", content=text), 422)
    site.admin("PUT", "tags/watch", {"irk": IRK})
    assert site.admin("POST", "imports", content=text)["reports"] == 36
    assert {report["device"] for report in site.exported()} == {"watch"}
    site.admin("POST", "imports", content=text, params={"tag": f"cat={home.STRANGER}", "wifi_tags": True})
    assert {(report["device"], "wifi" in report) for report in site.exported()} == {("watch", False), ("cat", True)}
