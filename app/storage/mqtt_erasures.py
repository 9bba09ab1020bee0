"""Erasures that the MQTT broker has yet to confirm."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from app.storage.tables import mqtt_erasures


class PendingErasure(NamedTuple):
    pk: int
    site: str
    device: str | None  # None for all of the site's


def add(connection: Connection, site: str, device: str | None) -> int:
    statement = insert(mqtt_erasures).values(site=site, device=device).returning(mqtt_erasures.c.pk)
    pk: int = connection.execute(statement).scalar_one()
    return pk


def pending(connection: Connection) -> list[PendingErasure]:
    rows = connection.execute(select(mqtt_erasures).order_by(mqtt_erasures.c.pk))
    return [PendingErasure(row.pk, row.site, row.device) for row in rows]


def remove(connection: Connection, pk: int) -> None:
    connection.execute(delete(mqtt_erasures).where(mqtt_erasures.c.pk == pk))
