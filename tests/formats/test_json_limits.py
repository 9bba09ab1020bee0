import pytest

from app.formats.json_limits import within_limits
from hereabouts.errors import TooLargeError
from hereabouts.wire.fields import MAX_JSON_CONTAINERS, MAX_JSON_VALUES


@pytest.mark.parametrize("as_given", [str, str.encode])
@pytest.mark.parametrize(
    ("part", "most"), [("[] ", MAX_JSON_CONTAINERS), ("{} ", MAX_JSON_CONTAINERS), ("10,", MAX_JSON_VALUES)]
)
def test_the_limit_itself_passes_and_one_more_part_does_not(as_given, part, most):
    text = as_given(part * most)
    assert within_limits(text) is text
    with pytest.raises(TooLargeError):
        within_limits(text + as_given(part))
