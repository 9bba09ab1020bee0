"""Every failure that a user can cause or cure. Its message says what went wrong and what to do."""

from typing import ClassVar


class HereaboutsError(Exception):
    status: ClassVar[int] = 500
    batch: str | None = None  # of what an upload had stored before it failed


class UnauthorizedError(HereaboutsError):
    status = 401


class ForbiddenError(HereaboutsError):
    status = 403


class NotFoundError(HereaboutsError):
    status = 404


class ConflictError(HereaboutsError):
    status = 409


class TooLargeError(HereaboutsError):
    status = 413


class UnsupportedMediaError(HereaboutsError):
    status = 415


class InvalidInputError(HereaboutsError):
    status = 422


class RateLimitedError(HereaboutsError):
    status = 429

    def __init__(self, message: str, retry_after_s: int) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class UnavailableError(HereaboutsError):
    status = 503
