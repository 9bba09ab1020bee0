"""Models go from format 1 to 2. New columns for unreadable models, retention, and jobs that back off."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import safetensors.numpy
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MODELS = sa.table("models", sa.column("site_pk"), sa.column("version"), sa.column("weights", sa.LargeBinary))
RENAMED = {"reader": "pipeline", "readers": "pipelines", "space": "encoder"}


def upgrade() -> None:
    op.add_column("sites", sa.Column("unreadable_version", sa.Integer()))
    op.add_column("sites", sa.Column("retention_ran", sa.BigInteger()))
    op.add_column("jobs", sa.Column("not_before", sa.BigInteger()))
    connection = op.get_bind()
    for site_pk, version in connection.execute(sa.select(MODELS.c.site_pk, MODELS.c.version)).all():
        row = (MODELS.c.site_pk == site_pk) & (MODELS.c.version == version)
        weights = connection.execute(sa.select(MODELS.c.weights).where(row)).scalar_one()
        # A damaged model stays as it is. It must not keep the rest of the database from opening.
        with suppress(safetensors.SafetensorError, ValueError, LookupError, TypeError, AttributeError):
            connection.execute(sa.update(MODELS).where(row).values(weights=converted(weights)))


def converted(weights: bytes) -> bytes:
    tensors = safetensors.numpy.load(weights)
    parts = [converted_part(*part) for part in json.loads(tensors["outline"].tobytes())["parts"]]
    tensors["outline"] = np.frombuffer(json.dumps({"format": 2, "parts": parts}).encode(), np.uint8)
    return safetensors.numpy.save(tensors)


def converted_part(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    if kind == "model":
        fields["former"] = []
    if kind in ("levels", "csi"):
        names = fields["transmitters"]
        fields["transmitters"] = [{"ble": name[1:]} if name.startswith("~") else {"wifi": name} for name in names]
    return {"kind": RENAMED.get(kind, kind), "fields": {RENAMED.get(name, name): each for name, each in fields.items()}}
