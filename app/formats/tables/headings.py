"""What a column's heading says that it holds."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from app.formats.notes import quoted
from hereabouts.errors import InvalidInputError

# Each role's headings, without case, spaces or punctuation. Where a table has several, the earliest here wins.
_HEADINGS = {
    "x": "x posx xpos positionx xposition coordx xcoord coordinatex xcoordinate locationx locx refx truex "
    "easting east ecoord",
    "y": "y posy ypos positiony yposition coordy ycoord coordinatey ycoordinate locationy locy refy truey "
    "northing north ncoord",
    "lat": "lat latitude locationlat gpslat gpslatitude currentlatitude",
    "lon": "lon lng long longitude locationlon gpslon gpslng gpslongitude currentlongitude",
    "floor": "floor floorid floorno floornumber floorlevel floorname locationfloor storey story etage stockwerk "
    "ebene niveau piso planta piano level",
    "height": "height mountingheight mountheight installheight heightabovefloor hohe altura hauteur",
    "building": "building buildingid buildingname",
    "zone": "zone zonename locationzone room roomname roomid roomno roomnumber location locationname place label area",
    "accuracy": "accuracy locationaccuracy accuracymeters",
    "time": "timestamp datetime time scantime ts unixtime epoch timeutc utc firstseen createdat recordedat t",
    "date": "date day",
    "device": "device deviceid devicename phone phoneid phonemodel",
    "scan": "scan scanid scanno scannumber scanindex fingerprint fingerprintid sample sampleid",
    "transmitter": "bssid mac macaddress apmac bssidmac macaddr address beaconid beacon beaconmac transmitter ap apid "
    "apname accesspoint anchor anchorid responder",
    "rssi": "rssi rss dbm signalstrength signallevel signal strength",
    "ssid": "ssid essid network networkname",
    "frequency": "frequency freq",
    "age": "age",
    "radio": "radio type technology",
    "file": "file filename filepath path capture capturefile pcap",
}
_ROLES = {word: (role, rank) for role, words in _HEADINGS.items() for rank, word in enumerate(words.split())}
_UNKNOWN = (None, 0)
ASSIGNABLE_ROLES = (*_HEADINGS, "wifi", "ble", "range", "name", "receiver", "tag", "ignore")

METRES_PER_UNIT = {
    **dict.fromkeys(["", "m", "metre", "metres", "meter", "meters"], 1.0),
    **dict.fromkeys(["ft", "feet"], 0.3048),
    "km": 1000.0,
    "cm": 0.01,
    "mm": 0.001,
}
UNITS = {
    *METRES_PER_UNIT,
    "px",
    "pixels",
    "steps",
    "grid",
    "dbm",
    "db",
    "deg",
    "s",
    "ms",
    "us",
    "ns",
    "mhz",
    "ghz",
    "utc",
}
_BRACKETED = re.compile(r"[(\[（［]([^()\[\]（）［］]*)[)\]）］]$")
MAC_ADDRESS = re.compile(r"(?<![0-9a-f])[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}(?![0-9a-f])", re.IGNORECASE)
_NUMBERED_TRANSMITTER = re.compile(r"(w?ap|mac|bssid|rssi?|wifi|router|i?beacon|ble)+\d+|[0-9a-f]{12}")
_BLUETOOTH = re.compile(r"i?beacon|ble(?![a-z]{4})|bluetooth|bt(?![a-z])", re.IGNORECASE)


@dataclass
class Heading:
    """`name` is the heading without its unit, and `word` that without case or punctuation."""

    index: int
    text: str
    name: str
    word: str
    unit: str
    role: str | None
    rank: int

    @property
    def address(self) -> str | None:
        match = MAC_ADDRESS.search(self.text)
        return match[0] if match else None

    @property
    def names_transmitter(self) -> bool:
        return bool(self.address or _NUMBERED_TRANSMITTER.fullmatch(self.word))

    @property
    def names_bluetooth(self) -> bool:
        return bool(_BLUETOOTH.match(self.name))


def read_heading(index: int, cell: str) -> Heading:
    text = cell.strip().lstrip("#%\ufeff").strip()
    name, unit = text, ""
    if bracketed := _BRACKETED.search(text):
        bare, inside = text[: bracketed.start()].strip(), "".join(bracketed[1].lower().split())
        # The brackets of "AP (kitchen)" hold a name and no unit.
        if inside in UNITS or _ROLES.get(_word(bare), _UNKNOWN)[0] not in (None, "transmitter", "rssi"):
            name, unit = bare, inside
    elif len(parts := re.split(r"[ _/]+(?:in )?", text)) > 1:
        bare = " ".join(parts[:-1])
        if parts[-1].lower() in UNITS and _word(bare) in _ROLES:
            name, unit = bare, parts[-1].lower()
    role, rank = _ROLES.get(_word(name), _UNKNOWN)
    return Heading(index, text, name, _word(name), unit, role, rank)


def assign_roles(headings: Sequence[Heading], assignments: Sequence[str]) -> None:
    """Apply each `--column ROLE=NAME`."""
    for assignment in assignments:
        role, _, name = (part.strip() for part in assignment.partition("="))
        if role.lower() not in ASSIGNABLE_ROLES or not name:
            raise InvalidInputError(
                f"--column {assignment}: write ROLE=NAME, with one of {', '.join(ASSIGNABLE_ROLES)}"
            )
        named = [heading for heading in headings if name.lower() in (heading.text.lower(), heading.name.lower())]
        if not named:
            raise InvalidInputError(f"--column {assignment}: the columns are {listed(headings)}")
        for heading in named:
            heading.role, heading.rank = role.lower(), -1


def listed(headings: Sequence[Heading], limit: int = 12) -> str:
    more = f" and {len(headings) - limit:,} more" if len(headings) > limit else ""
    return ", ".join(quoted(heading.text) for heading in headings[:limit]) + more


def _word(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).lower()))
