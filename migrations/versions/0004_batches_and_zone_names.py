"""Batches. A model notes the last period that it learned from. Every zone gets a row, and one spelling."""

import json
import secrets
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
import safetensors.numpy
import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MAX_NAME_LENGTH = 128
MODELS = sa.table("models", *map(sa.column, ("site_pk", "version", "period")), sa.column("weights", sa.LargeBinary))
ZONES = sa.table("zones", *map(sa.column, ("site_pk", "name", "zone", "folded")), sa.column("defined", sa.Boolean))

Shapes = dict[str, dict[str, Any]]


def upgrade() -> None:
    op.create_table(
        "batches",
        sa.Column("site_pk", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["site_pk"], ["sites.pk"], name="fk_batches_site_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("site_pk", "id", name="pk_batches"),
    )
    op.add_column("sites", sa.Column("void_from_period", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("models", sa.Column("period", sa.BigInteger()))
    op.add_column("walks", sa.Column("batch", sa.Text()))
    op.add_column("walks", sa.Column("revision", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("zones", sa.Column("folded", sa.Text(), nullable=False, server_default=""))
    op.add_column("zones", sa.Column("defined", sa.Boolean(), nullable=False, server_default=sa.true()))
    for name in ("batch", "zone"):
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"ix_reports_site_pk_{name}", "reports", ["site_pk", name], sqlite_where=is_set, postgresql_where=is_set
        )
    for (site_pk,) in run("SELECT pk FROM sites").all():
        renamed = convert_zones(site_pk)
        convert_pins(site_pk, renamed)
        convert_models(site_pk, renamed)
    op.create_index("ix_zones_site_pk_folded", "zones", ["site_pk", "folded"], unique=True)


def run(statement: str, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), values)


def convert_zones(site: int) -> dict[str, str]:
    """Gives the new name of each zone whose name changed."""
    defined = {name: json.loads(zone) for name, zone in run("SELECT name, zone FROM zones WHERE site_pk = :s", s=site)}
    named = run("SELECT zone, count(*) FROM reports WHERE site_pk = :s AND zone IS NOT NULL GROUP BY zone", s=site)
    new_names = spellings(defined, {name: reports for name, reports in named})  # noqa: C416
    rows: dict[str, dict[str, Any]] = {}
    for old, new in new_names.items():
        zone = json.dumps(defined.get(old, {}) | {"name": new})
        rows.setdefault(new, {"name": new, "folded": folded(new), "zone": zone, "defined": old in defined})
    run("DELETE FROM zones WHERE site_pk = :s", s=site)
    if rows:
        op.get_bind().execute(sa.insert(ZONES).values(site_pk=site), list(rows.values()))
    renamed = {old: new for old, new in new_names.items() if old != new}
    # By way of names that no zone can have, since one twin may take the spelling that another gives up.
    for old, new in renamed.items():
        run("UPDATE reports SET zone = :new WHERE site_pk = :s AND zone = :old", s=site, old=old, new=f"\t{new}")
    for new in set(renamed.values()):
        run("UPDATE reports SET zone = :new WHERE site_pk = :s AND zone = :old", s=site, old=f"\t{new}", new=new)
    if renamed:  # until the next calibration, the cells are then worked out from the reports
        run("DELETE FROM cells WHERE site_pk = :s", s=site)
        run("UPDATE sites SET periods_in_cells = 0 WHERE pk = :s", s=site)
    return renamed


def spellings(defined: Shapes, report_counts: dict[str, int]) -> dict[str, str]:
    """Twins take the name of the one that is drawn, or most reported. One with another shape gets a number."""

    def shape(name: str) -> str:
        zone = defined.get(name, {})
        return json.dumps([zone.get("floor", 0), zone["polygon"]]) if zone.get("polygon") else ""

    def rank(name: str) -> tuple[object, ...]:
        return not shape(name), name not in defined, -report_counts.get(name, 0), name

    twins = defaultdict(list)
    for name in sorted({*defined, *report_counts}, key=rank):
        twins[folded(tidy(name))].append(name)
    taken, new_names = set(twins), {}
    for names in twins.values():
        by_shape = dict.fromkeys(("", shape(names[0])), tidy(names[0]))
        for name in names:
            if shape(name) not in by_shape:
                by_shape[shape(name)] = next(each for each in numbered(tidy(name)) if folded(each) not in taken)
                taken.add(folded(by_shape[shape(name)]))
            new_names[name] = by_shape[shape(name)]
    return new_names


def tidy(name: str) -> str:
    return " ".join(name.split()) or "unnamed"


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", " ".join(name.split())).casefold())


def numbered(name: str) -> Iterator[str]:
    return (f"{name[: MAX_NAME_LENGTH - 10].rstrip()} ({number})" for number in count(2))


def convert_pins(site: int, renamed: dict[str, str]) -> None:
    for device, text in run("SELECT device, pin FROM pins WHERE site_pk = :s", s=site).all():
        pin = json.loads(text) | {"batch": f"stay-{secrets.token_hex(6)}"}
        if zone := pin["location"].get("zone"):
            pin["location"]["zone"] = renamed.get(zone, zone)
        run("UPDATE pins SET pin = :pin WHERE site_pk = :s AND device = :d", s=site, d=device, pin=json.dumps(pin))


def convert_models(site: int, renamed: dict[str, str]) -> None:
    connection = op.get_bind()
    for (version,) in run("SELECT version FROM models WHERE site_pk = :s", s=site).all():
        row = (MODELS.c.site_pk == site) & (MODELS.c.version == version)
        weights = connection.execute(sa.select(MODELS.c.weights).where(row)).scalar_one()
        # A damaged model stays as it is, and counts as having learned from every period.
        with suppress(safetensors.SafetensorError, ValueError, LookupError, TypeError, AttributeError):
            connection.execute(sa.update(MODELS).where(row).values(converted_model(weights, renamed)))


def converted_model(weights: bytes, renamed: dict[str, str]) -> dict[str, Any]:
    """Twins stay two cells until the next calibration, and both answer with the one name."""
    tensors = safetensors.numpy.load(weights)
    outline = json.loads(tensors["outline"].tobytes())
    model = outline["parts"][-1]["fields"]
    cells, values = outline["parts"][model["cells"]["part"]]["fields"], {"period": model["period"]}
    if renamed.keys() & set(cells["zone"]):
        cells["zone"] = [renamed.get(name, name) for name in cells["zone"]]
        tensors["outline"] = np.frombuffer(json.dumps(outline).encode(), np.uint8)
        values["weights"] = safetensors.numpy.save(tensors)
    return values
