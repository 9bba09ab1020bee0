"""GeoJSON, as the service writes it, and what it answers to a map that is imported."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from hereabouts.wire.jobs import Job
from hereabouts.wire.sites import GeoOrigin

MAP_SUFFIXES = (".geojson", ".json", ".geojsonl", ".geojsons")

Units = Literal["degrees", "metres"]
Replacing = Literal["floors", "site"]


class Shape(Struct):
    type: Literal["Point", "LineString", "Polygon", "MultiPolygon"]
    coordinates: list[Any]


class Feature(Struct, tag=True):
    geometry: Shape | None
    properties: dict[str, Any]


class FeatureCollection(Struct, tag=True):
    features: list[Feature]
    units: Annotated[Units, Meta(description="Longitude and latitude, or the site's own x and y.")]
    origin: GeoOrigin | None = None


class MapImport(Struct, kw_only=True):
    """What an import did to the site's zones, by their names, or what a dry run would do."""

    added: list[str]
    redrawn: list[str]
    unchanged: list[str]
    removed: list[str]
    outlines: Annotated[list[int], Meta(description="The floors that were given an outline.")]
    origin: Annotated[GeoOrigin | None, Meta(description="The origin that an empty site was given.")]
    notes: Annotated[list[str], Meta(description="How the file was read.")]
    warnings: Annotated[list[str], Meta(description="What is lost.")]
    job: Job | None
