"""A few bytes of JSON can cost a hundred once decoded, so its parts are counted first."""

from typing import AnyStr

import numpy as np

from hereabouts.errors import TooLargeError
from hereabouts.wire.fields import MAX_JSON_CONTAINERS, MAX_JSON_VALUES

_STEP_BYTES = 2**18


def within_limits(text: AnyStr) -> AnyStr:
    def count(mark: str) -> int:
        return text.count(mark) if isinstance(text, str) else _count_byte(text, ord(mark))

    # An array or an object takes two characters at least, and so does a value with its comma.
    if (len(text) > 2 * MAX_JSON_CONTAINERS and count("[") + count("{") > MAX_JSON_CONTAINERS) or (
        len(text) > 2 * MAX_JSON_VALUES and count(",") > MAX_JSON_VALUES
    ):
        raise TooLargeError(
            f"the JSON has over {MAX_JSON_CONTAINERS:,} arrays and objects, or over {MAX_JSON_VALUES:,} values: "
            "send it in smaller parts"
        )
    return text


def _count_byte(text: bytes, byte: int) -> int:
    """Several times as quick as `bytes.count`. Steps keep the comparison's result small."""
    values = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(values[n : n + _STEP_BYTES] == byte)) for n in range(0, len(values), _STEP_BYTES))
