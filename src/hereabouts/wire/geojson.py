"""GeoJSON, as the service writes it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct


class Shape(Struct):
    type: Literal["Point", "LineString", "Polygon", "MultiPolygon"]
    coordinates: list[Any]


class Feature(Struct, tag=True):
    geometry: Shape | None
    properties: dict[str, Any]


class FeatureCollection(Struct, tag=True):
    features: list[Feature]
    units: Annotated[
        Literal["degrees", "metres"],
        Meta(description="Longitude and latitude, or the site's own x and y if it has no origin."),
    ]
