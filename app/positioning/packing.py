"""Dataclasses as one safetensors file: arrays as tensors, and the rest as JSON. Loading runs no stored code."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from hereabouts.errors import ConflictError

FORMAT = 1
_OUTLINE = "outline"


def pack(root: object, parts: Mapping[str, type]) -> bytes:
    """`parts` names the dataclasses that may occur. One that occurs twice is stored once."""
    names = {kind: name for name, kind in parts.items()}
    tensors: dict[str, Any] = {}
    table: list[tuple[str, dict[str, object]]] = []
    numbers: dict[int, int] = {}

    def outline(value: Any) -> object:
        if isinstance(value, np.ndarray | bytes):
            key, is_bytes = str(len(tensors)), isinstance(value, bytes)
            tensors[key] = np.frombuffer(value, np.uint8) if is_bytes else np.ascontiguousarray(value)
            return {"bytes" if is_bytes else "array": key}
        if isinstance(value, tuple):
            return [outline(item) for item in value]
        if type(value) not in names:
            return value.item() if isinstance(value, np.generic) else value
        if id(value) not in numbers:
            table.append((names[type(value)], {f.name: outline(getattr(value, f.name)) for f in fields(value)}))
            numbers[id(value)] = len(table) - 1
        return {"part": numbers[id(value)]}

    outline(root)
    tensors[_OUTLINE] = np.frombuffer(msgspec.json.encode({"format": FORMAT, "parts": table}), np.uint8)
    return safetensors.numpy.save(tensors)


def unpack(data: bytes, parts: Mapping[str, type]) -> Any:
    tensors = safetensors.numpy.load(data)
    stored = msgspec.json.decode(tensors[_OUTLINE].tobytes())
    if stored["format"] != FORMAT:
        raise ConflictError(f"this model has format {stored['format']}, and only {FORMAT} can be read: calibrate again")
    built: list[object] = []

    def restore(value: object) -> object:
        match value:
            case {"array": key}:
                return tensors[key]
            case {"bytes": key}:
                return tensors[key].tobytes()
            case {"part": number}:
                return built[number]
            case list():
                return tuple(map(restore, value))
        return value

    for name, values in stored["parts"]:
        built.append(parts[name](**{field: restore(value) for field, value in values.items()}))
    return built[-1]
