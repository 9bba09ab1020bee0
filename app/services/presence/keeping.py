"""Deleting the history and occupancy that a site no longer keeps."""

import time
from collections.abc import Callable

from sqlalchemy import Connection

from app.positioning.presence.tally import ALL_TIME, LONG_STEP_S, SHORT_STEP_S
from app.positioning.presence.trail import LONGEST_RUN_MS
from app.services.forgetting import Change
from app.services.intake.senders import RECEIVERS
from app.services.presence import ledger
from app.services.presence.history import kept_since_ms
from app.services.presence.occupancy import kept_since_s
from app.services.site import Site
from app.storage import history, occupancy, presence, sites
from app.storage.database import Database
from hereabouts.wire.sites import SiteSettings

# In SQLite every other writer waits for a lot, and needs a pause in which to take its turn.
_ROWS_IN_A_LOT, _PAUSE_S = 5_000, 0.1


def follow_settings(change: Change, old: SiteSettings, new: SiteSettings) -> None:
    connection, site_pk = change.connection, change.before.pk
    if new.away_after_s != old.away_after_s:
        presence.reconsider(connection, site_pk, presence.HERE)
    if new.keep_history_days < old.keep_history_days:
        presence.reconsider(connection, site_pk)
        sites.change(connection, site_pk, retention_ran=None)
        if not new.keep_history_days or history.exists_in(connection, site_pk, kept_since_ms(new)):
            change.warnings.append(_loss("Every device's history", new.keep_history_days))
    if new.keep_occupancy_days < old.keep_occupancy_days:
        sites.change(connection, site_pk, retention_ran=None)
        oldest_s = occupancy.oldest_s(connection, site_pk, LONG_STEP_S)
        if oldest_s is not None and oldest_s < kept_since_s(new, LONG_STEP_S):
            change.warnings.append(_loss("The occupancy", new.keep_occupancy_days))


def _loss(what: str, days: float) -> str:
    return f"{what}{f' from more than {days:g} days ago' if days else ''} is deleted for good."


def remove_expired(database: Database, site_pk: int) -> None:
    def in_lots(remove: Callable[[Connection, SiteSettings], int]) -> None:
        while True:
            with database.write() as connection:
                presence.lock(connection, site_pk)
                if not remove(connection, sites.get(connection, site_pk).settings):
                    return
            time.sleep(_PAUSE_S)

    def old_history(connection: Connection, settings: SiteSettings) -> int:
        before_ms = kept_since_ms(settings) + (0 if settings.keep_history_days else 2 * LONGEST_RUN_MS)
        return history.remove_old(connection, site_pk, before_ms, _ROWS_IN_A_LOT)

    def old_occupancy(connection: Connection, settings: SiteSettings) -> int:
        if settings.keep_occupancy_days:
            before_s = {step_s: kept_since_s(settings, step_s) for step_s in (SHORT_STEP_S, LONG_STEP_S)}
        else:
            before_s = dict.fromkeys((SHORT_STEP_S, LONG_STEP_S, ALL_TIME), time.time() + 2 * LONG_STEP_S)
        return sum(occupancy.remove_old(connection, site_pk, *each, _ROWS_IN_A_LOT) for each in before_s.items())

    _finish_erasures(database, site_pk)
    in_lots(old_history)
    in_lots(old_occupancy)


def _finish_erasures(database: Database, site_pk: int) -> None:
    """A tag's enrolment goes in one commit and its presence in the next. Nothing else would end what a crash left."""
    with database.write() as connection:
        presence.lock(connection, site_pk)
        for device in presence.unenrolled(connection, site_pk, RECEIVERS):
            with ledger.opened(connection, Site.of(connection, sites.get(connection, site_pk))) as opened:
                opened.erase(device, with_namesakes=False)
