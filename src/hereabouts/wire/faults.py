"""Says in plain words what a field allows, for the faults that msgspec and pydantic find."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from msgspec import ValidationError, inspect

from hereabouts.wire.batches import IMPORT_ID_PATTERN
from hereabouts.wire.fields import NAME_PATTERN, SITE_ID_PATTERN

_FAULT = re.compile(r"(?P<what>.*?)(?: - at (?:`key` in )?`\$(?P<path>[^`]*)`)?", re.DOTALL)
_FIELD = re.compile(r"Object (?P<how>missing required|contains unknown) field `(?P<name>.*)`", re.DOTALL)
_STEP = re.compile(r"\.([^.\[]+)|\[([^\]]*)\]")
_MAX_NAME_CHARS = 64

_PATTERNS = {
    NAME_PATTERN: "text with no line breaks or other control characters",
    SITE_ID_PATTERN: "up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit",
    IMPORT_ID_PATTERN: "`import-` and up to 64 letters, digits, hyphens and underscores",
}
_TIME = "a time with its timezone, such as 2026-03-01T10:00:00Z"
_SIMPLE: dict[type[inspect.Type], str] = {
    inspect.BoolType: "true or false",
    inspect.BytesType: "text in base64",
    inspect.DateTimeType: _TIME,
    inspect.DateType: "a date, such as 2026-03-01",
    inspect.DictType: "an object",
    inspect.StructType: "an object",
}
# By the start of pydantic's name for the fault.
_PARAMETER_FAULTS = {
    "missing": "is missing",
    "extra_forbidden": "is no parameter of this route: /docs lists them",
    "bool": "must be true or false",
    "int": "must be a whole number",
    "float": "must be a number",
    "finite": "must be a finite number",
    "datetime": f"must be {_TIME}",
    "timezone": f"must be {_TIME}",
    "greater_than_equal": "must be at least {ge}",
    "greater_than": "must be above {gt}",
    "less_than_equal": "must be at most {le}",
    "less_than": "must be below {lt}",
    "string_too_short": "cannot be empty",
    "string_too_long": "must have at most {max_length} characters",
    "string_pattern": "must be {pattern}",
    "too_long": "can be given at most {max_length} times",
    "literal": "must be {expected}",
    "enum": "must be {expected}",
}


def field_fault(error: Exception, shape: Any, whole: str = "the value") -> str:
    """For an error from reading something as `shape`. `whole` is what to call that. No value is repeated."""
    if not isinstance(error, ValidationError) or not (fault := _FAULT.fullmatch(str(error))):
        return str(error)
    path, kinds = fault["path"] or "", _alternatives(_type_of(shape))
    for name, index in _STEP.findall(path):
        kinds = [inner for kind in kinds for inner in _inside(kind, name, index)]
    subject = f"`{path.removeprefix('.')}`" if path else whole
    if not (field := _FIELD.fullmatch(fault["what"])):
        return f"{subject} must be {_allowed(kinds)}"
    named = f"`{path}.{field['name'][:_MAX_NAME_CHARS]}`".replace("`.", "`", 1)
    if field["how"] == "missing required":
        wanted = [inner for kind in kinds for inner in _inside(kind, field["name"], "")]
        return f"{named} is missing: give {_allowed(wanted)}"
    known = (each.encode_name for kind in kinds if isinstance(kind, inspect.StructType) for each in kind.fields)
    return f"there is no field {named}: {subject} takes {', '.join(dict.fromkeys(known))}"


def parameter_fault(name: str, fault: Mapping[str, Any]) -> str:
    """For one of the faults that pydantic lists."""
    context = {
        key: _number(value) if isinstance(value, int | float) else value for key, value in fault.get("ctx", {}).items()
    }
    if fault["type"] == "value_error":  # one of our own
        return f"{name}: {context['error']}"
    context["pattern"] = _pattern(context.get("pattern", ""))
    words = (words for start, words in _PARAMETER_FAULTS.items() if fault["type"].startswith(start))
    return f"{name} {next(words, 'is not in its documented form').format_map(context)}"


_type_of = cache(inspect.type_info)


def _alternatives(kind: inspect.Type) -> list[inspect.Type]:
    if isinstance(kind, inspect.Metadata):
        return _alternatives(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [inner for each in kind.types for inner in _alternatives(each)]
    return [] if isinstance(kind, inspect.NoneType) else [kind]


def _inside(kind: inspect.Type, name: str, index: str) -> list[inspect.Type]:
    """What one step of a path leads to."""
    match kind:
        case inspect.StructType():
            return [inner for each in kind.fields if each.encode_name == name for inner in _alternatives(each.type)]
        case inspect.CollectionType() if not name:
            return _alternatives(kind.item_type)
        case inspect.TupleType() if index.isdigit():
            return [inner for each in kind.item_types[int(index) :][:1] for inner in _alternatives(each)]
        case inspect.DictType():
            return _alternatives(kind.value_type)
    return []


def _allowed(kinds: list[inspect.Type]) -> str:
    if any(isinstance(kind, inspect.FloatType) for kind in kinds):
        kinds = [kind for kind in kinds if not isinstance(kind, inspect.IntType)]
    return ", or ".join(dict.fromkeys(map(_described, kinds))) or "as the API's docs show it"


def _described(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType() | inspect.FloatType():
            return ("a whole number" if isinstance(kind, inspect.IntType) else "a number") + _bounds(kind)
        case inspect.StrType():
            return _pattern(kind.pattern) + _length(kind.min_length, kind.max_length, "characters")
        case inspect.CollectionType():
            return "a list" + _length(kind.min_length, kind.max_length, "items")
        case inspect.TupleType():
            return f"a list of {len(kind.item_types)} values"
        case inspect.LiteralType():
            return "one of " + ", ".join(map(str, kind.values))
    return _SIMPLE.get(type(kind), "a value")


def _bounds(kind: inspect.IntType | inspect.FloatType) -> str:
    if kind.ge is not None and kind.le is not None:
        return f" from {_number(kind.ge)} to {_number(kind.le)}"
    limits = {"above": kind.gt, "not below": kind.ge, "below": kind.lt, "at most": kind.le}
    return " and".join(f" {word} {_number(limit)}" for word, limit in limits.items() if limit is not None)


def _length(least: int | None, most: int | None, things: str) -> str:
    if most is None:
        return f" ({least:,} or more {things})" if least else ""
    return f" ({f'{least:,} to' if least else 'up to'} {most:,} {things})"


def _pattern(pattern: str | None) -> str:
    return next((words for start, words in _PATTERNS.items() if pattern and pattern.startswith(start)), "text")


def _number(number: float) -> str:
    return f"{int(number) if number == int(number) else number:,}"
