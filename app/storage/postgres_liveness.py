"""Tells a long statement from a Postgres that has stopped answering, which no timeout can.

A frozen server keeps its sockets open, and its kernel answers keepalives. So whoever has waited a while asks for a new
connection, which a busy server grants and a frozen one does not.
"""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout

_CONNECT_WAIT_S = 3
_PATIENCE_S = 1.0
# All who have queued up behind one failed attempt share its verdict.
_SILENCE_HOLDS_S = 0.3
_SILENT = "the server does not answer"

_Result = TypeVar("_Result")


class Server:
    """Makes the connections to one server."""

    def __init__(self) -> None:
        self._asking = threading.Lock()
        self._answered, self._known_until = True, 0.0

    def connect(self, *arguments: Any, **options: Any) -> psycopg.Connection[Any]:
        options.setdefault("connect_timeout", _CONNECT_WAIT_S)

        def attempt() -> _WatchedConnection:
            try:
                connection = _WatchedConnection.connect(*arguments, **options)
            except psycopg.OperationalError as error:
                self._note(answered=not isinstance(error, ConnectionTimeout))  # "too many clients" is an answer
                raise
            self._note(answered=True)
            connection.server_answers = lambda: self._answers(attempt)
            return connection

        if not (self._answered or self._answers(attempt)):
            raise ConnectionTimeout(_SILENT)
        return attempt()

    def _answers(self, attempt: Callable[[], psycopg.Connection[Any]]) -> bool:
        with self._asking:
            if time.monotonic() > self._known_until:
                with suppress(psycopg.OperationalError):
                    attempt().close()
            return self._answered

    def _note(self, answered: bool) -> None:
        self._answered, self._known_until = answered, time.monotonic() + (_PATIENCE_S if answered else _SILENCE_HOLDS_S)


class _WatchedConnection(psycopg.Connection[Any]):
    server_answers: Callable[[], bool]

    def wait(self, gen: PQGen[_Result], *arguments: Any, **options: Any) -> _Result:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[_Result]) -> Generator[Any, Any, _Result]:
        """psycopg resumes this ten times a second while the socket is silent, with nothing `ready`."""
        started = alive = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    started = alive = time.monotonic()
                elif time.monotonic() - alive > _PATIENCE_S:
                    if self.server_answers():
                        alive = time.monotonic()
                    # A long statement is worth a long wait: it may be what keeps the server too busy to answer.
                    elif time.monotonic() - alive > alive - started:
                        self.pgconn.finish()
                        raise psycopg.OperationalError(_SILENT)
                wanted = steps.send(ready)
        except StopIteration as end:
            result: _Result = end.value
            return result
