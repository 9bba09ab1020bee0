"""Choosing some of a site's reports."""

from typing import Annotated

from msgspec import Meta, Struct

from hereabouts.wire.fields import MAX_NAME_LENGTH, NAME_PATTERN, Floor, Name, Time

NameOrEmpty = Annotated[str, Meta(max_length=MAX_NAME_LENGTH, pattern=NAME_PATTERN)]


class Selection(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """The reports that meet every condition that is given."""

    device: Annotated[NameOrEmpty | None, Meta(description="Empty for the reports that name none.")] = None
    key: Annotated[
        NameOrEmpty | None, Meta(description="The id of the key that sent them. Empty where none was noted.")
    ] = None
    zone: Annotated[Name | None, Meta(description="The zone that they name.")] = None
    floor: Annotated[Floor | None, Meta(description="The floor on which their coordinates lie.")] = None
    batch: Annotated[Name | None, Meta(description="The id of an import or of a survey stay.")] = None
    walk: Annotated[Name | None, Meta(description="The id of the walk whose scans they are.")] = None
    since: Annotated[Time | None, Meta(description="Measured at this time or later.")] = None
    until: Annotated[Time | None, Meta(description="Measured before this time.")] = None
    held: Annotated[bool | None, Meta(description="True for those that calibrations hold back.")] = None
