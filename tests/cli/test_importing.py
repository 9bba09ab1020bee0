from tests.service.test_imports import table


def test_an_import_counts_what_it_skips_stores_nothing_on_a_question_and_can_replace_itself(commands, sqlite_api):
    site = sqlite_api.site()
    commands.settings["url"] = sqlite_api.url
    (commands.folder / "scans.csv").write_text(table() + "2024-03-01 10:00,here,2,-50,-60,-70\n")
    (commands.folder / "doubtful.csv").write_text("x;y;AP1\n1,234;2;-50\n")
    command = "import", "scans.csv", "--site", site.id, "--no-calibrate"

    assert "--decimal-comma" in commands.run(*command, "doubtful.csv").stderr
    assert site.count == 0
    assert commands.output(*command).startswith("scans.csv: Skipped 1 of 41 rows. A table")
    again = commands.run(*command, "--time-zone", "Europe/Madrid")
    assert (again.returncode, "--earlier replace" in again.stderr) == (1, True)
    assert "Took back the 40 reports" in commands.output(*command, "--time-zone=Europe/Madrid", "--earlier=replace")
    assert [report["time"][:13] for report in site.exported()] == ["2024-03-01T09"] * 40


def test_a_reporter_is_warned_of_its_own_earlier_import_and_learns_of_no_other(commands, sqlite_api):
    site = sqlite_api.site()
    commands.settings["url"] = sqlite_api.url
    (commands.folder / "scans.csv").write_text(table())
    command = "import", "scans.csv", "--key", site.key("reporter")
    commands.output(*command)
    assert "--earlier keep" in commands.run(*command, "--device", "phone").stderr
    assert site.count == 40
    scans = [{"wifi": report["wifi"]} for report in site.exported()]
    assert site.post("batches/earlier", scans, site.key("reporter")).json()["batches"] == []
    assert len(site.post("batches/earlier", scans).json()["batches"]) == 1
