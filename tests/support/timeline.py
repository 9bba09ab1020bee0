"""A clock that a test sets, for a service in the test's own process."""

from datetime import UTC, datetime, timedelta


class Timeline:
    """`seconds` count from its making, and pass only when the test says so."""

    def __init__(self, monkeypatch):
        self.seconds, self._zero, self._patch = 0.0, datetime.now(UTC), monkeypatch
        self.govern("app.storage.columns")

    def govern(self, module, slow_s=0):
        timeline = self

        class Governed(datetime):
            @classmethod
            def now(cls, tz=None):
                return timeline.moment(timeline.seconds - slow_s)

        self._patch.setattr(f"{module}.datetime", Governed)

    def moment(self, seconds):
        return self._zero + timedelta(seconds=seconds)
