import json

from tests.sightings.home import ADDRESS, IRK, PRIVATE_ADDRESS, WEST, Home, heard


def test_commands_enrol_change_list_and_erase_tags(commands, sqlite_api):
    home = Home.on(sqlite_api)
    commands.settings |= {"url": sqlite_api.url, "site": home.site.id}
    assert "Enrolled watch" in commands.output("tags", "set", "watch", "--irk", "--learn", input=f"{IRK}\n")
    assert "Changed watch" in commands.output("tags", "set", "watch", "--address", ADDRESS)
    home.send(heard(WEST, address=PRIVATE_ADDRESS))
    home.position()
    assert f"watch  {ADDRESS}, its IRK  West" in commands.output("tags", "list")
    assert "Enrolled 4 receivers" in commands.output("tags", "receivers", "--enrol")
    *nodes, watch = json.loads(commands.output("tags", "list", "--json"))
    assert (watch["learn"], nodes[0]["addresses"], nodes[0]["equipment"]) == (True, ["bedroom"], "bedroom")
    assert "Erased watch" in commands.output("tags", "erase", "watch")
    assert len(home.site.admin("GET", "tags")) == 4
