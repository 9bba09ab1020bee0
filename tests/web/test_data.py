import json

from playwright.sync_api import expect

from tests.support import building
from tests.web.browser import PLAN, as_file, press, visit


def test_a_file_that_leaves_something_open_gets_a_field_for_it_and_exports_again(page, sqlite_api):
    site = sqlite_api.site()
    table = f"time,x,y,{building.address(1)},{building.address(2)}\n03/04/2024 10:00,1,2,-50,-70\n"
    visit(page, site, "data")
    page.get_by_label("Drop files here").set_input_files(as_file("survey.csv", table))
    expect(page.locator(".upload .badge")).to_have_text("Needs an answer")
    assert site.count == 0
    page.locator(".upload").get_by_label("Dates").select_option("Day first")
    press(page, "Import again")
    expect(page.get_by_text("1 report stored")).to_be_visible()

    with page.expect_download() as download:
        press(page, "Only the measurements")
    assert json.loads(download.value.path().read_text())["time"].startswith("2024-04-03")


def test_an_import_is_listed_and_taken_back(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "data")
    page.get_by_label("Drop files here").set_input_files(as_file("<b>.json", json.dumps(building.survey())))
    press(page, "Take back <b>.json")
    expect(page.get_by_role("dialog")).to_contain_text("36 reports will be deleted")
    page.get_by_label("destroys the map").check()
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("Each one will be listed here")).to_be_visible()
    assert site.count == 0


def table(*xs):
    rows = [f"2024-03-01T10:{minute:02}:00Z,{x},2,{-40 - minute},-70" for minute, x in enumerate(xs)]
    return as_file("survey.csv", "\n".join([f"time,x,y,{building.address(1)},{building.address(2)}", *rows]))


def test_an_import_that_skips_rows_is_never_green(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "data")
    page.get_by_label("Drop files here").set_input_files(table(1, 2, *["far"] * 8))
    upload = page.locator(".upload")
    expect(upload).to_contain_text("8 of 10 rows")
    assert site.count == 0
    upload.get_by_label("Import the readable rows").check()
    press(page, "Import again")
    expect(upload.locator(".badge")).to_have_text("Partly imported")
    expect(upload.locator(".notice.warn")).to_contain_text("8 of 10 rows. 2 reports stored")

    reports = [building.report(1, 1, time=f"{year}-01-01T00:00:00Z") for year in (2024, 2124, 2125)]
    page.get_by_label("Drop files here").set_input_files(as_file("clock.json", json.dumps(reports)))
    expect(upload.first.locator(".badge")).to_have_text("Failed part-way")
    assert site.count == 3


def test_a_corrected_file_replaces_its_earlier_import_after_saying_what_goes(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "data")
    page.get_by_label("Drop files here").set_input_files(table(*range(100, 1300, 100)))
    expect(page.locator(".upload .badge.good")).to_have_text("Imported")
    page.get_by_label("Drop files here").set_input_files(table(*range(1, 13)))
    press(page, "Replace the earlier import")
    press(page, "Import anyway")
    expect(page.get_by_text("12 earlier ones deleted")).to_be_visible()
    assert sorted(report["location"]["x"] for report in site.exported()) == list(range(1, 13))


def test_a_deleted_site_is_rebuilt_from_its_download(page, sqlite_api):
    site = sqlite_api.site(cell_size_m=3)
    site.report(building.survey())
    site.admin("PUT", "floors/0/plan", content=PLAN, params={"width_m": 12})
    floors = site.admin("GET", "floors")
    visit(page, site, "data")
    with page.expect_download() as download:
        press(page, "Download everything")
    file = as_file(download.value.suggested_filename, "") | {"buffer": download.value.path().read_bytes()}

    visit(page, site, "settings")
    press(page, "Delete site…")
    expect(page.get_by_role("dialog")).to_contain_text("36 reports")
    page.get_by_label("to confirm").fill(site.id)
    press(page, "Delete site")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.goto(f"{sqlite_api.url}/#/+/")
    page.get_by_text("Rebuild a site").click()
    page.get_by_label("The file").set_input_files(file)
    press(page, "Rebuild site")
    expect(page.get_by_text("Reports in a cell")).to_be_visible()
    assert (site.count, site.admin("GET")["cell_size_m"], site.admin("GET", "floors")) == (36, 3, floors)
