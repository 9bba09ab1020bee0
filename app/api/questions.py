"""The bodies and URLs of locates as questions."""

from collections import defaultdict
from contextvars import ContextVar

from fastapi import Request
from pydantic import AnyUrl

from app.api.bodies import NotJsonError, decode, is_array
from app.services.locating.locate import Question, question
from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.fields import MAX_BATCH
from hereabouts.wire.positions import Query
from hereabouts.wire.typed import typed_query

_batch: ContextVar[list[Question]] = ContextVar("batch")


class _Item(Query, kw_only=True):
    """It joins the batch as soon as it is decoded. Finding the items first would read the whole body twice."""

    def __post_init__(self) -> None:
        if len(questions := _batch.get()) == MAX_BATCH:
            raise TooLargeError(f"the array has over {MAX_BATCH:,} items: send at most {MAX_BATCH:,} at a time")
        questions.append(asked := question(self))
        if asked.query is not self:
            # Freed at once, the memory of its readings serves the next while it is still cached.
            del self.wifi[:], self.ble[:], self.csi[:], self.scans[:]


def read_question(body: bytes) -> Question:
    return question(decode(body, Query))


def url_parameters(request: Request) -> defaultdict[str, list[str]]:
    """Starlette's parser is in Python, and would take longer over a large scan than locating it does."""
    given, text = defaultdict(list), request.scope["query_string"].decode("latin-1").replace("#", "%23")
    for name, value in AnyUrl(f"http://localhost/?{text}").query_params() if text else ():
        given[name].append(value)
    return given


def question_in_url(given: defaultdict[str, list[str]]) -> Question:
    return question(typed_query(given["wifi"], given["ble"], given["ranges"], *given["device"][-1:]))


def read_questions(body: bytes) -> list[Question]:
    if not is_array(body):
        raise InvalidInputError("a batch is an array of scans, and the body is no JSON array")
    questions: list[Question] = []
    before = _batch.set(questions)
    try:
        decode(body, list[_Item])
    except InvalidInputError as error:
        raise _naming_its_item(error, len(questions)) from None
    finally:
        _batch.reset(before)
    return questions


def _naming_its_item(error: InvalidInputError, index: int) -> InvalidInputError:
    """A fault of syntax has a place in bytes, and may be found before any item is read."""
    if isinstance(error, NotJsonError):
        return error
    within = str(error).replace(f"`[{index}].", "`").replace(f"`[{index}]`", "the JSON")
    return InvalidInputError(f"item {index}: {within}")
