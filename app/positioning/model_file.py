"""The stored form of a model: one safetensors file, from which loading runs no code.

Its tensor `outline` is JSON: {"format": 2, "parts": [{"kind": …, "fields": {…}}, …]}. Parts precede those that refer
to them, and the model is last. A field is a JSON value, or a list of fields, or one of {"array": tensor},
{"bytes": tensor}, {"part": number}, {"wifi": address} and {"ble": address}.

Only today's format is read. Changing a stored name, or what a stored number means, takes a new `FORMAT` and a
migration that converts every model. A new kind of part takes neither, nor does a new field whose default keeps older
models answering as they did.
"""

from dataclasses import fields
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from app.positioning.beliefs import Radius
from app.positioning.cells import Cells
from app.positioning.csi.encoder import Coder, CsiEncoder
from app.positioning.csi.gain import GainScale
from app.positioning.csi.matching import Exemplars, Gated, Matcher
from app.positioning.csi.spots import Spots
from app.positioning.csi.trend_map import Guided, TrendMap
from app.positioning.equipment.equipment_map import EquipmentMap
from app.positioning.equipment.hardware import Hardware
from app.positioning.equipment.radio_map import RadioMap
from app.positioning.equipment.range_map import RangeMap
from app.positioning.equipment.readings import Radios
from app.positioning.footprint import Footprint
from app.positioning.methods.levels import LevelEncoder
from app.positioning.methods.linear import Linear
from app.positioning.methods.matching import Matching
from app.positioning.methods.neighbours import Neighbours
from app.positioning.methods.network import Network
from app.positioning.methods.parts import Expert, Pipeline
from app.positioning.methods.projection import Projection
from app.positioning.methods.shortlist import Shortlist
from app.positioning.methods.spot_index import SpotIndex
from app.positioning.model import Model
from app.positioning.observation import Observation, TransmitterId
from hereabouts.errors import ConflictError

FORMAT = 2
_OUTLINE = "outline"


class UnreadableModelError(ConflictError):
    """The file is damaged, or of another format."""


class _Form(NamedTuple):
    cls: type
    attributes: dict[str, str]  # by stored name


def _form(cls: type, /, **attributes: str) -> _Form:
    if set(attributes.values()) != {field.name for field in fields(cls)}:
        raise TypeError(f"the stored form of {cls.__name__} does not match its fields")
    return _Form(cls, attributes)


# What stands left of a colon or an equals sign is stored, and stays. What stands right of it may be renamed freely.
_FORMS = {
    "model": _form(
        Model,
        cells="cells",
        cell_size_m="cell_size_m",
        period="period",
        experts="experts",
        fallbacks="fallbacks",
        radius="radius",
        expected="expected",
        known_share="known_share",
        former="former",
        footprint="footprint",
        spots="spots",
        hardware="hardware",
    ),
    "hardware": _form(Hardware, cells="cells", surveyed="surveyed", equipment="equipment", ranging="ranging"),
    "equipment map": _form(EquipmentMap, wifi="wifi", ble="ble", priors="priors", surveyed="surveyed"),
    "radio map": _form(
        RadioMap,
        radios="radios",
        gains_db="gains_db",
        shares="shares",
        levels_dbm="levels_dbm",
        noise_db="noise_db",
        learned="learned",
    ),
    "radios": _form(Radios, addresses="addresses", numbers="numbers", listed="listed", with_siblings="with_siblings"),
    "range map": _form(
        RangeMap,
        ids="ids",
        with_siblings="with_siblings",
        untried="untried",
        anchors="anchors",
        noise_m="noise_m",
        growth="growth",
        expected="expected",
        heard="heard",
        levels="levels",
        noise_db="noise_db",
        cells="cells",
        centres="centres",
        widths_m="widths_m",
        priors="priors",
    ),
    "footprint": _form(Footprint, encoder="encoder", loudest_dbm="loudest_dbm", spots="spots", loud="loud"),
    "cells": _form(Cells, places="places", floor="floor", zone="zone"),
    "radius": _form(Radius, base_m="base_m", gain="gain", reach_m="reach_m"),
    "expert": _form(Expert, name="name", pipelines="pipelines", sharpness="sharpness", weight="weight"),
    "pipeline": _form(Pipeline, encoder="encoder", classifier="classifier"),
    "levels": _form(LevelEncoder, transmitters="transmitters", silence_dbm="silence_dbm"),
    "neighbours": _form(
        Neighbours,
        references="references",
        cells="cells",
        shares="shares",
        cell_count="cell_count",
        count="count",
        bands="bands",
    ),
    "matching": _form(
        Matching,
        shortlist="shortlist",
        bands="bands",
        moments="moments",
        levels="levels",
        starts="starts",
        slots="slots",
        totals="totals",
        priors="priors",
        cells="cells",
        shares="shares",
        cell_count="cell_count",
        pools="pools",
    ),
    "shortlist": _form(Shortlist, weights="weights", projection="projection", spots="spots"),
    "spot index": _form(
        SpotIndex, weights="weights", starts="starts", spots="spots", levels="levels", spot_count="spot_count"
    ),
    "linear": _form(Linear, projection="projection", centres="centres", bias="bias"),
    "network": _form(Network, onnx="onnx"),
    "projection": _form(Projection, centre="centre", matrix="matrix", classifier="classifier"),
    "csi": _form(CsiEncoder, transmitters="transmitters", coders="coders", rows="rows", gain_scales="gain_scales"),
    "csi gain": _form(
        GainScale,
        links="links",
        subcarriers="subcarriers",
        has_phase="has_phase",
        offset_db="offset_db",
        least_db="least_db",
        most_db="most_db",
    ),
    "csi coder": _form(
        Coder,
        links="links",
        subcarriers="subcarriers",
        band="band",
        part="part",
        transmitters="transmitters",
        centres="centres",
        rows="rows",
        signs="signs",
        weight="weight",
        softness="softness",
        factors="factors",
        columns="columns",
    ),
    "csi exemplars": _form(Exemplars, details="details", cells="cells", cell_count="cell_count", decay="decay"),
    "csi matcher": _form(Matcher, exemplars="exemplars", steepness="steepness", threshold="threshold", lean="lean"),
    "csi gated": _form(Gated, classifier="classifier", matcher="matcher", lean="lean"),
    "csi spots": _form(Spots, encoder="encoder", matcher="matcher", radius_m="radius_m"),
    "csi trends": _form(
        TrendMap,
        heard="heard",
        means="means",
        spreads="spreads",
        families="families",
        prior="prior",
        weights="weights",
        looseness="looseness",
    ),
    "csi guided": _form(Guided, by_detail="by_detail", by_trends="by_trends"),
}
_KINDS = {form.cls: kind for kind, form in _FORMS.items()}


def dump_model(model: Model) -> bytes:
    """A part that occurs twice is stored once."""
    tensors: dict[str, Any] = {}
    parts: list[dict[str, object]] = []
    numbers: dict[int, int] = {}

    def stored(value: Any) -> object:
        if isinstance(value, np.ndarray | bytes):
            key, is_bytes = str(len(tensors)), isinstance(value, bytes)
            tensors[key] = np.frombuffer(value, np.uint8) if is_bytes else np.ascontiguousarray(value)
            return {"bytes" if is_bytes else "array": key}
        if isinstance(value, TransmitterId):
            return {value.technology: value.address}
        if isinstance(value, tuple):
            return [stored(item) for item in value]
        if (kind := _KINDS.get(type(value))) is None:
            return value.item() if isinstance(value, np.generic) else value
        if id(value) not in numbers:
            own = {name: stored(getattr(value, attribute)) for name, attribute in _FORMS[kind].attributes.items()}
            numbers[id(value)] = len(parts)
            parts.append({"kind": kind, "fields": own})
        return {"part": numbers[id(value)]}

    stored(model)
    tensors[_OUTLINE] = np.frombuffer(msgspec.json.encode({"format": FORMAT, "parts": parts}), np.uint8)
    return safetensors.numpy.save(tensors)


def load_model(data: bytes) -> Model:
    try:
        model: Model = _parts(safetensors.numpy.load(data))[-1]
        # Answering once builds every session and index, which no request should wait for, and shows that they work.
        heard = dict.fromkeys((address for _, address in model.transmitters), -70.0)
        ranges = dict.fromkeys(model.hardware.ranging.ids, 1.0) if model.hardware and model.hardware.ranging else {}
        model.positions(model.beliefs([[Observation(heard, ble=heard, ranges=ranges)]]), top=1, version=0)
    except MemoryError:
        raise
    except Exception as error:  # damage surfaces in any of three libraries, each with errors of its own
        raise UnreadableModelError(f"{type(error).__name__}: {error}"[:200]) from error
    return model


def _parts(tensors: dict[str, Any]) -> list[Any]:
    outline = msgspec.json.decode(tensors[_OUTLINE].tobytes())
    if outline["format"] != FORMAT:
        raise ValueError(f"it has format {outline['format']}, and this release reads {FORMAT}")
    parts: list[Any] = []

    def restored(value: object) -> object:
        match value:
            case {"wifi": address}:
                return TransmitterId("wifi", address)
            case {"ble": address}:
                return TransmitterId("ble", address)
            case {"array": key}:
                return tensors[key]
            case {"bytes": key}:
                return tensors[key].tobytes()
            case {"part": number}:
                return parts[number]
            case list():
                return tuple(map(restored, value))
        return value

    for part in outline["parts"]:
        cls, attributes = _FORMS[part["kind"]]
        parts.append(cls(**{attributes[name]: restored(value) for name, value in part["fields"].items()}))
    return parts
