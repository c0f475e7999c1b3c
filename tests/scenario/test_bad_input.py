import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodehour
from nodehour import InputError, Scenario
from nodehour.scenario.fields import field_spec
from nodehour.scenario.training import Training

TRAINING = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
CHIP = {"id": "z", "name": "Z", "memory_gb": 80, "bandwidth_tb_s": 3}


def training(**changes):
    return {"training": TRAINING | changes}


def serving(**changes):
    return {"serving": {"parameters": 70e9} | changes}


@pytest.mark.parametrize(
    ("scenario", "field", "words"),
    [
        (training(utilisation=40), "training.utilisation", ["got 40", "0.1% to 200%"]),
        (training(utilisation=0), "training.utilisation", ["got 0"]),
        (training(tokens=-1), "training.tokens", ["got -1", "from 1,000"]),
        (training(tokens=True), "training.tokens", ["True"]),
        (training(tokens=float("nan")), "training.tokens", ["nan"]),
        (training(tokens=10**5000), "training.tokens", ["digits"]),
        (training(parameters=1e300), "training.parameters", ["10T"]),
        (training(gpus=2.5), "training.gpus", ["whole number"]),
        (training(margn=0.2), "training.margn", ["Did you mean margin?"]),
        (training(chip="h900"), "training.chip", ["h900", "h100-sxm"]),
        (training(terms=["5w"]), "training.terms", ["5w", "6w"]),
        (training(terms="6w"), "training.terms", ["a list"]),
        (training(method="dora"), "training.method", ["full, lora, qlora"]),
        (training(deadline="04/01/2027"), "training.deadline", ["year-month-day"]),
        (training(deadline="2027-02-30"), "training.deadline", ["2027-02-30"]),
        (training(latest_start="2027-01-15", deadline="2027-01-10"), "training.deadline", ["2027-01-15"]),
        (training(earliest_start="2027-01-15", latest_start="2027-01-10"), "training.latest_start", ["2027-01-15"]),
        (training(active_parameters="14B"), "training.active_parameters", ["13B"]),
        (training(model="openai-community/gpt2"), "training.parameters", ["just one"]),
        ({"training": {}}, "training.parameters", ["missing"]),
        ({"training": 5}, "training", ["an object"]),
        ({"serving": {"model": "acme/unknown-9b"}}, "serving.model", ["acme/unknown-9b"]),
        ({"serving": {"model": "../config.json"}}, "serving.model", ["not in the catalogue"]),
        ({"serving": {"config": {"model_type": "zebra"}}}, "serving.config.hidden_size", ["zebra", "not known"]),
        (serving(prompt_tokens=10, shared_prefix_tokens=20), "serving.shared_prefix_tokens", ["10 tokens"]),
        (serving(engine={"group_size": 64, "metadata_share": 0.1}), "serving.engine.metadata_share", ["never both"]),
        (serving(measured={"tokens_per_s": 400}), "serving.measured.chip", ["missing"]),
        ({"custom_chips": [CHIP | {"memory_gb": 0}]}, "custom_chips.0.memory_gb", ["got 0"]),
        ({"custom_chips": [CHIP, CHIP]}, "custom_chips", ["twice"]),
        ({"customer": "a\x1b[2J"}, "customer", ["one line"]),
        ({"version": 99, "novelty": 1}, "version", ["Upgrade"]),
        ([], "scenario", ["an object"]),
    ],
)
def test_the_message_names_the_field_what_was_given_and_what_is_accepted(scenario, field, words):
    with pytest.raises(InputError) as raised:
        nodehour.size(scenario)
    assert raised.value.field == field
    assert all(word in str(raised.value) for word in [field, *words]), raised.value
    assert "\n" not in str(raised.value)


def test_the_constructor_raises_the_same_error_and_it_crosses_processes():
    with pytest.raises(InputError) as raised:
        Scenario(**training(margin=-1))
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_people_may_write_values_as_they_type_them():
    typed = training(parameters="13B", tokens="300 billion", utilisation="40%", chip="H100", method="FULL", gpus=None)
    lines = nodehour.size(typed).lines
    assert (lines["training.gpus"].value, lines["training.gpus"].basis) == (24, "calculated")


def paths(group, prefix=()):
    for name in group.model_fields:
        yield (*prefix, name)
        if inner := field_spec(group, name).group:
            yield from paths(inner, (*prefix, name))


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=6), inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=max(1_000, settings().max_examples))
@given(st.sampled_from(list(paths(Scenario))), junk)
def test_any_value_in_any_field_gives_a_summary_or_an_input_error(path, value):
    scenario = place = training() | serving(users=8)
    for name in path[:-1]:
        place = place.setdefault(name, {})
    place[path[-1]] = value
    try:
        exported = nodehour.size(scenario).to_dict()
    except InputError as error:
        assert error.field
    else:
        assert json.dumps(exported, allow_nan=False)


def test_the_json_schema_describes_every_group():
    schema = Scenario.model_json_schema()
    assert schema["properties"]["training"]["anyOf"][0] == {"$ref": "#/$defs/Training"}
    assert schema["$defs"]["Training"]["properties"].keys() == Training.model_fields.keys()
    assert schema["$defs"]["Price"]["required"] == ["item", "unit_price"]
