"""Numbers, names and signal levels, as people and spreadsheets write them."""

import re
import unicodedata
from functools import lru_cache

from app.formats.notes import quoted
from app.formats.options import UnsettledError
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_NAME_LENGTH, NAME_PATTERN
from hereabouts.wire.levels import UNKNOWN_MARKS
from hereabouts.wire.transmitters import canonical_id

# No receiver hears anything this weak. Data sets use -110, -200 and the like for "not heard".
SILENCE_DBM = -110
# Nor anything this strong. Such values are percentages, or have been normalised.
SATURATION_DBM = -5
# A phone held against the access point hears about this.
LOUDEST_DBM = -15
NOT_HEARD_MARKS = (*UNKNOWN_MARKS, 100)

_BLANKS = frozenset(["", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "<na>", "nat"])
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[-+]?\d{1,3}(?P<mark>[., '’])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_SPACED = re.compile(r"[-+]?[1-9]\d{0,2}([ '’]\d{3})+")
_THOUSAND_OR_FRACTION = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_COMMA_FRACTION = re.compile(r"[-+−]?[\d.\s]*\d,\d+")
_DBM = re.compile(r"\s*dbm?\s*$", re.IGNORECASE)
_OPT_OUT = re.compile(r"_nomap(?![a-zA-Z])")
_ROUNDED_ADDRESS = re.compile(r"\d[.,]\d+e\+?\d+|\de\+\d+", re.IGNORECASE)


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in _BLANKS


def shows_decimal_comma(cell: str) -> bool:
    text = cell.strip().replace("−", "-")
    return bool(_COMMA_FRACTION.fullmatch(text)) and not _THOUSAND_OR_FRACTION.fullmatch(text)


def number(cell: str, decimal_comma: bool = False) -> float:
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").replace("–", "-")
    if _THOUSAND_OR_FRACTION.fullmatch(text) and ("," in text) != decimal_comma:
        cure = "write it like the file's other numbers" if decimal_comma else "give --decimal-comma for a fraction"
        raise UnsettledError(f"{quoted(cell)} may be a fraction or thousands: {cure}, with no thousands separators")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    elif _SPACED.fullmatch(text):
        text = re.sub(r"[ '’]", "", text)
    text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text) or len(text) > MAX_NAME_LENGTH:
        raise InvalidInputError(f"{quoted(cell)} is not a number: write one such as -12.5")
    return float(text) + 0.0  # -0 and 0 must give one id


def number_or_none(cell: str) -> float | None:
    """For judging what a column holds, where either reading of 1,234 will do."""
    try:
        return number(cell, decimal_comma="," in cell)
    except InvalidInputError:
        return None


def without_dbm(cell: str) -> str:
    return _DBM.sub("", cell) if len(cell) < MAX_NAME_LENGTH else cell


def holds_level(cell: str) -> bool:
    return "-" in cell.replace("−", "-") and (number_or_none(without_dbm(cell)) or 0) <= LOUDEST_DBM


def level(cell: str, not_heard: float | None = None, unsigned: bool = False) -> float | None:
    """A signal strength in dBm, or None for any of the ways to write "not heard"."""
    if is_blank(cell) or cell.strip().lower() in ("-inf", "-infinity"):
        return None
    written = number(without_dbm(cell), decimal_comma="," in cell)  # no level is in the thousands
    dbm = -abs(written) if unsigned else written
    if dbm <= SILENCE_DBM or written in NOT_HEARD_MARKS or not_heard in (written, dbm):
        return None
    if dbm > SATURATION_DBM:
        lacks_sign = -LOUDEST_DBM <= written < -SILENCE_DBM
        cure = f"-{written:g}" if lacks_sign else f"-60, or if it stands for not heard, give --not-heard {written:g}"
        raise InvalidInputError(f"{quoted(cell)} is no signal strength: write dBm, such as {cure}")
    return whole_if_possible(dbm)


def opts_out(text: str) -> bool:
    """Whether a heading or a row names a network whose owner has asked that it be on no map."""
    return bool(_OPT_OUT.search(text))


def name(cell: str) -> str:
    text = _plain(cell)
    if "\ufffd" in text:
        raise UnsettledError(f"{quoted(cell)} has unknown letters: save as UTF-8, or give --encoding, such as cp1250")
    if len(text) > MAX_NAME_LENGTH or not re.match(NAME_PATTERN, text):
        raise InvalidInputError(f"{quoted(cell)} is no name: use up to {MAX_NAME_LENGTH} printable characters")
    return text


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def whole_if_possible(dbm: float) -> float:
    """-50.0 and -50 must give one id."""
    return int(dbm) if dbm == int(dbm) else dbm


def network_name(cell: str) -> str | None:
    # Cut at the front, because an ending of _nomap keeps the network out of the map.
    return _plain(cell)[-MAX_NAME_LENGTH:] or None


@lru_cache(maxsize=2**16)
def transmitter(cell: str) -> str:
    if is_blank(cell):
        raise InvalidInputError("the transmitter's address is missing: fill it in")
    if _ROUNDED_ADDRESS.fullmatch(cell.strip()):
        raise InvalidInputError(f"{quoted(cell)} is an address that a spreadsheet rounded: import the original file")
    return canonical_id(name(cell))
