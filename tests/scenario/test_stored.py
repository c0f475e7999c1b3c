import json
import zlib
from base64 import urlsafe_b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodehour
from nodehour import InputError
from nodehour.scenario.stored import read_file, read_token, write_token
from tests.configs import LLAMA_8B

STATED = {"version": 1, "customer": "Zoë", "training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_opens_however_it_was_saved(encoding):
    assert read_file(json.dumps(STATED, ensure_ascii=False).encode(encoding)).as_stated() == STATED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"training": {', "line 1, column 15"),
        (b"\x89PNG\x81\x8d", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[" * 60 + b"]" * 60, "nested"),
        (b" " * 5_000_001, "too large"),
        (b'{"customer": "a", "customer": "b"}', "two different values"),
        (b'{"training": {"parameters": NaN}}', "training.parameters: got nan"),
    ],
    ids=range(8),
)
def test_a_bad_file_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_file(content)


@given(st.data())
def test_a_link_that_lost_or_changed_a_character_never_opens_as_another_deal(data):
    token = write_token(STATED)
    place = data.draw(st.integers(0, len(token) - 1))
    damaged = token[:place] + data.draw(st.text(max_size=1)) + data.draw(st.sampled_from(["", token[place + 1 :]]))
    try:
        assert read_token(damaged).as_stated() == STATED
    except InputError as error:
        assert "damaged" in str(error)


def test_a_link_that_inflates_without_end_is_refused():
    with pytest.raises(InputError, match="link"):
        read_token(urlsafe_b64encode(zlib.compress(b" " * 20_000_000, 9)).decode())


def test_a_config_with_a_bare_infinity_travels_as_strict_json():
    summary = nodehour.size({"serving": {"config": LLAMA_8B | {"time_step_limit": [0, float("inf")]}}})
    assert json.loads(json.dumps(summary.to_dict(), allow_nan=False))["scenario"]["serving"]["config"][
        "time_step_limit"
    ] == [0, None]
