"""What the person who imports a map can say about it."""

from pydantic import BaseModel, Field

from hereabouts.wire.fields import MAX_FLOOR
from hereabouts.wire.geojson import Units


class MapOptions(BaseModel, extra="forbid", frozen=True):
    floor: int | None = Field(
        None, ge=-MAX_FLOOR, le=MAX_FLOOR, description="For a file of one floor, or else for shapes that name none."
    )
    floor_from: str | None = Field(None, description="The property that holds the floor.")
    name_from: list[str] = Field([], description="The properties that hold names. The first with a value counts.")
    skip: list[str] = Field([], description="Leaves out the shapes of these names.")
    outline: bool = Field(False, description="Every shape is part of its floor's outline.")
    units: Units | None = Field(None, description="`metres` are the site's own x and y. By default the file tells.")
    encoding: str | None = Field(None, max_length=40, pattern=r"^[\w -]+$", description="Such as cp1251.")
