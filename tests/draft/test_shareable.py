"""What a link, an address and a JSON export may hold."""

import json
import subprocess
import sys

import pytest

from nodehour import InputError, Scenario, read_model, size
from nodehour.catalog import builtin_catalog
from nodehour.catalog.own_files import with_files
from nodehour.draft.address import link_query
from nodehour.draft.editing import Draft
from nodehour.draft.shareable import allowed_fields, shareable
from nodehour.draft.used_prices import with_used_prices
from nodehour.export.portable import portable
from nodehour.scenario.fields import field_spec
from nodehour.scenario.stored import read_json, unpack_token
from tests.catalog.reseller import DEAL, FILES
from tests.configs import LLAMA_8B
from tests.deals_at_random import deal_at_random
from tests.draft.deals import PRIVATE, has_secrets
from tests.reference import SHARED, needs_shared


def link(scenario, **ticks):
    draft = Draft()
    draft.open(Scenario(**scenario))
    return unpack_token(link_query(draft, **ticks).removeprefix("sent="))


def figures(scenario):
    lines = size(scenario).lines.items()
    return {key: (line.value, line.low, line.high) for key, line in lines if not isinstance(line.value, str)}


def test_every_field_of_a_scenario_is_on_a_list():
    def unlisted(group):
        yield from (
            f"{group.__name__}.{name}" for name in group.model_fields.keys() ^ allowed_fields(group, True, True)
        )
        for inner in filter(None, (field_spec(group, name).group for name in group.model_fields)):
            yield from unlisted(inner)

    assert not set(unlisted(Scenario)), "say in nodehour/draft/shareable.py whether a buyer may see these"


def test_a_field_that_is_on_no_list_is_withheld_whatever_is_ticked():
    stated = {"notes": "x", "training": {"tokens": 1, "notes": "x"}, "pricing": {"rates": [{"chip": "a", "cost": 1}]}}
    shared = shareable(stated, with_customer=True, with_prices=True)
    assert shared == {"training": {"tokens": 1}, "pricing": {"rates": [{"chip": "a"}]}}


def test_a_link_holds_nothing_private_and_gives_the_same_figures():
    shared = link(PRIVATE)
    assert not has_secrets(shared)
    assert (shared["pricing"], shared["proposal"]) == ({"currency": "EUR"}, {"reseller": "Northrack"})
    assert shared["host"]["overrides"] == [{"row": "serving/drive", "quantity": 3}]
    unpriced = {name: PRIVATE[name] for name in ("training", "serving")} | {"host": shared["host"]}
    # The first workload's measurement counts, and the second's is of another model.
    assert figures(shared) == figures(unpriced)
    unmeasured = [{name: value for name, value in each.items() if name != "measured"} for each in shared["serving"]]
    assert figures(shared) != figures(shared | {"serving": unmeasured})


def test_each_tick_adds_its_own_part_and_no_other():
    named, priced = link(PRIVATE, with_customer=True), link(PRIVATE, with_prices=True)
    assert (named["customer"], named["proposal"]["reference"]) == ("SECRET Bank", "SECRET-1")
    assert "777" not in str(named) and not has_secrets(named["serving"])
    assert figures(priced) == figures(PRIVATE)
    assert not {"customer", "custom_prices"} & priced.keys() and "SECRET" not in str(priced["host"])
    assert priced["pricing"]["rates"] == [{"chip": "h200", "per_gpu_hour": 2.777}]


@pytest.mark.parametrize("seed", range(12))
def test_any_deal_without_its_prices_takes_the_same_gpus_and_parts(seed):
    try:
        whole = size(deal_at_random(seed))
    except InputError:
        return
    shared = size(shareable(whole.scenario))
    assert shared.bom.rows == whole.bom.rows
    assert all(sheet.gpus == whole.sheets[key].gpus for key, sheet in shared.sheets.items())


@needs_shared
def test_every_published_config_reads_the_same_when_it_is_cut_down():
    def planted(value):
        if isinstance(value, dict) and "model_type" in value:
            return {key: planted(each) for key, each in value.items()} | {
                "_name_or_path": "/SECRET/x",
                "token": "SECRET",
            }
        return value

    read = 0
    for path in sorted(path for folder in ("configs", "more") for path in (SHARED / "models" / folder).glob("*.json")):
        config = Scenario(serving={"config": planted(read_json(path.read_bytes(), "config"))}).servings[0].config
        try:
            model = read_model(config)
        except InputError:
            continue
        shared = shareable({"serving": {"config": config}})["serving"]["config"]
        assert read_model(shared) == model, path.name
        assert "SECRET" not in json.dumps(shared) and "transformers_version" not in shared, path.name
        read += 1
    assert read > 100


@pytest.mark.parametrize(
    "keys",
    [
        {"architectures": ["LlamaForSequenceClassification"], "id2label": {str(n): "SECRET" for n in range(5)}},
        {"model_type": "novel", "auto_map": {"AutoModel": "SECRET"}, "tokenizer_name": "/SECRET"},
    ],
)
def test_a_classifier_and_an_unknown_family_read_the_same_without_their_names(keys):
    shared = shareable({"serving": {"config": LLAMA_8B | keys}})["serving"]["config"]
    assert read_model(shared) == read_model(LLAMA_8B | keys)
    assert "SECRET" not in json.dumps(shared)


def test_a_doubt_that_a_configs_name_raises_reaches_the_reader_without_the_name():
    scenario = {"serving": {"config": LLAMA_8B | {"_name_or_path": "/SECRET/llama-fp8"}, "users": 10}}
    assert not has_secrets(shared := link(scenario))
    assert size(shared).states == size(scenario).states == {"serving": "conditional"}


def test_a_bill_keeps_its_total_with_only_the_prices_that_it_uses():
    catalog = with_files(builtin_catalog(), FILES)
    carrying = dict(portable(size(DEAL, catalog=catalog), catalog).scenario)
    unused = [{"item": "dgx-b200", "unit_price": 777}, {"item": "zcard", "unit_price": 777, "currency": "EUR"}]
    summary = size(carrying | {"custom_prices": [*carrying["custom_prices"], *unused]})
    assert with_used_prices(summary, builtin_catalog()).scenario == carrying
    assert summary.bom.total == size(carrying).bom.total > 0


def test_the_command_lines_json_holds_only_the_prices_in_use():
    command = [sys.executable, "-c", "from nodehour.cli import main; main()", "size", "-", "--format", "json"]
    printed = subprocess.run(command, input=json.dumps(PRIVATE), capture_output=True, text=True, check=True).stdout
    assert not any(unused in printed for unused in ("Unused", "5.777", "777001"))
    assert figures(json.loads(printed)["scenario"]) == figures(PRIVATE)
