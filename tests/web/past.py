"""A site whose past a test has written, and a browser whose clock is not at UTC."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.presence.ward import START, Ward
from tests.support.api import Site
from tests.web.browser import DESKTOP, watched

# Its days begin at half past an hour of UTC, so the first 30 minutes after `START` lie in one day.
TIME_ZONE = "Asia/Kolkata"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def abroad(chromium):
    with watched(chromium, **DESKTOP, timezone_id=TIME_ZONE, locale="en-GB") as opened:
        yield opened


def ward_of(api, **settings):
    ward = Ward(api.context.database, auto_calibrate=False, **settings)
    return ward, Site(api, ward.site.id)


def local(seconds, form="%H:%M:%S"):
    return datetime.fromtimestamp(START + seconds, ZoneInfo(TIME_ZONE)).strftime(form)


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north]]
