"""Decodes large JSON a part at a time. No other thread runs during one call of msgspec, however long it takes."""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import Raw, Struct, ValidationError

# A few hundredths of a second.
STEP_BYTES = 4 * 2**20
_WHERE = " - at `$"

_Decode = Callable[[bytes | Raw], Any]


@cache
def decoder(shape: Any) -> _Decode:
    """It gives the values and the errors that msgspec's own does."""
    whole = msgspec.json.Decoder(shape).decode
    return lambda text: whole(text) if len(text) <= STEP_BYTES else (_by_parts(shape) or whole)(text)


@cache
def _by_parts(shape: Any, *limits: msgspec.Meta) -> _Decode | None:
    origin, arguments = get_origin(shape), get_args(shape)
    if origin is Annotated:
        return _by_parts(arguments[0], *limits, *arguments[1:])
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        inner = _by_parts(arguments[0], *limits)
        return inner and (lambda text: None if bytes(text).strip() == b"null" else inner(text))
    if origin is list and arguments[0] not in (Raw, float):
        return _by_items(arguments[0], Annotated[list[Raw], *limits] if limits else list[Raw])
    if isinstance(shape, type) and issubclass(shape, Struct):
        return _by_fields(shape)
    return None


def _by_items(item_shape: Any, outline: Any) -> _Decode:
    split, decode_item = msgspec.json.Decoder(outline).decode, decoder(item_shape)

    def decode(text: bytes | Raw) -> list[Any]:
        items: list[Any] = split(text)
        for index, item in enumerate(items):
            try:
                items[index] = decode_item(item)
            except ValidationError as error:
                raise _inside(f"[{index}]", error) from None
        return items

    return decode


def _by_fields(shape: type[Struct]) -> _Decode:
    fields = msgspec.structs.fields(shape)
    outline = msgspec.defstruct(
        shape.__name__,
        [(each.name, Raw) if each.required else (each.name, Raw, Raw()) for each in fields],
        rename={each.name: each.encode_name for each in fields},
        forbid_unknown_fields=shape.__struct_config__.forbid_unknown_fields,
        kw_only=True,
    )
    split = msgspec.json.Decoder(outline).decode

    def decode(text: bytes | Raw) -> Struct:
        values = {}
        for field, part in zip(fields, msgspec.structs.astuple(split(text)), strict=True):
            try:
                if len(part):
                    values[field.name] = decoder(field.type)(part)
            except ValidationError as error:
                raise _inside(f".{field.encode_name}", error) from None
        try:
            return shape(**values)
        except (TypeError, ValueError) as error:  # from a `__post_init__`
            raise ValidationError(str(error)) from None

    return decode


def _inside(step: str, error: ValidationError) -> ValidationError:
    """The error of a part, with its path from one level further out."""
    fault, found, path = str(error).rpartition(_WHERE)
    return ValidationError(f"{fault}{_WHERE}{step}{path}" if found else f"{error}{_WHERE}{step}`")
