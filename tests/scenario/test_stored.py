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


def test_a_file_written_by_hand_opens():
    written = """```json
    // For the call on Friday
    {"Customer": "a // b /* c */ ,}",\u00a0"Custom Prices": [{"ITEM": "dgx-h100", "unitPrice": "USD 60,000"},],
     "TRAINING": {"Parameters": "13B", "tokens": "300B tokens", "Earliest start": "15 Feb 2027", "weeks": "6 weeks"},
     "serving": {"parameters": "70B", "Preset": "Long documents", /* for now */
                 "Engine": {"name": "TensorRT-LLM", "attention-dp": "No"}},
    }
    ```"""
    assert read_file(written).as_stated() == {
        "version": 1,
        "customer": "a // b /* c */ ,}",
        "custom_prices": [{"item": "dgx-h100", "unit_price": 60_000}],
        "training": {"parameters": 13e9, "tokens": 300e9, "earliest_start": "2027-02-15", "weeks": 6},
        "serving": {
            "parameters": 70e9,
            "preset": "long_documents",
            "engine": {"name": "trtllm", "attention_dp": False},
        },
    }


def test_a_configs_own_keys_keep_their_spelling():
    config = LLAMA_8B | {"model_type": "LLaMA", "Hidden Size": 1}
    scenario = read_file(json.dumps({"Serving": {"Config": config}}))
    assert scenario.serving.config == config
    assert nodehour.read_model(config) == nodehour.read_model(LLAMA_8B)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        ("{“customer”: “a”}", "line 1, column 2 .*straight double quotes"),
        (b'/* a\nb */ {"customer": }', "line 2, column 19"),
        (b'{"customer": "a", "Customer": "b"}', "customer: got it again as 'Customer'"),
        (b'{"Training": {"Parameters": "13B", "Margin": -1}}', "training.margin: got -1;"),
        (b'{"Version": 99, "novelty": 1}', "Upgrade"),
        (b'{"training": {"parameters": 1e9, "deadline": "04/01/2027"}}', "write 2027-01-04 or 2027-04-01"),
        (b'{"training": {', "line 1, column 15 .it ends too soon"),
        (b"\x89PNG\x81\x8d", "not text; accepted: UTF-8"),
        ('{"customer": "Zoë €",\r// why\r"é": 1 2}', "line 3, column 8 .missing a comma"),
        (b'{"customer": "a"} {}', "line 1, column 19"),
        (b'{"version": ' + b"1" * 5_000 + b"}", "column 13 .a number of thousands of digits"),
        (b'{"version": 1e999}', "column 13 .number too big"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[" * 60 + b"]" * 60, "nested"),
        (b" " * 5_000_001, "too large"),
        (b'{"customer": "a", "customer": "b"}', "two different values"),
        (b'{"training": {"parameters": NaN}}', "training.parameters: got nan"),
    ],
    ids=lambda each: str(each)[:20],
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
    with pytest.raises(InputError, match="link: it is too large once decompressed"):
        read_token(urlsafe_b64encode(zlib.compress(b" " * 20_000_000, 9)).decode())


def test_a_config_with_a_bare_infinity_travels_as_strict_json():
    summary = nodehour.size({"serving": {"config": LLAMA_8B | {"time_step_limit": [0, float("inf")]}}})
    assert json.loads(json.dumps(summary.to_dict(), allow_nan=False))["scenario"]["serving"]["config"][
        "time_step_limit"
    ] == [0, None]
