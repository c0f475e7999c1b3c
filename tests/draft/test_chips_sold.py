"""A seller's choice of chips holds in every comparison, and lasts."""

import re

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.letterhead import Letterhead
from nodehour.draft.address import address_of, link_query, open_address
from nodehour.draft.chips_sold import sell_only
from nodehour.draft.editing import Draft
from nodehour.errors import InputError
from nodehour.explore.exploration import explore
from nodehour.export.proposal.appendix import appendix
from nodehour.export.proposal.document import document_of
from nodehour.scenario import read_scenario

SOLD = ["mi300x", "mi355x"]
OWN = {"id": "x", "name": "Kestrel", "memory_gb": 96, "bandwidth_tb_s": 3, "bf16_tflops": 900, "per_node": 8}
DEAL = {
    "training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6, "chip": "mi300x"},
    "serving": {"model": "Qwen/Qwen3-8B", "users": 20, "preset": "chat", "chip": "mi300x"},
    "pricing": {"rates": [{"chip": "h200", "per_gpu_hour": 3}]},
}


def chips_compared(scenario):
    explored = explore(scenario)
    shown = [option.chip.name for id in explored.workloads for option in explored.options(id).found]
    for id in explored.workloads:
        tables = explored.reports.sheet(id).tables
        # Published runs are evidence for a prediction, and offer nothing.
        shown += [str(rows()) for name, rows in tables.items() if not re.search("nearest|runs", name)]
    return chips_named(" ".join(shown))


def chips_named(text):
    return {chip.id for chip in builtin_catalog().chips.values() if re.search(rf"\b{chip.name}\b", text)}


def families_named(text):
    """The first words of the chips' names, such as H100, which a sentence may use alone."""
    families = {chip.name.split()[0] for chip in builtin_catalog().chips.values()}
    return families & set(re.findall(r"\w+", re.sub(r"https://\S+", "", text))) - {"DGX"}


@pytest.mark.parametrize("chip", ["mi300x", "b300"])
def test_the_proposal_and_its_working_name_no_other_chip(chip):
    workloads = {name: DEAL[name] | {"chip": chip} for name in ("training", "serving")}
    summary = nodehour.size(DEAL | workloads | {"host": {}, "chips_sold": [chip]})
    told = document_of(summary, Letterhead(), None, None, with_working=False).blocks
    assert families_named(repr([*told, *appendix(summary, {"Serving"})])) == {chip.upper()}


STAGES = [{"parameters": 1e9, "tokens": 1e10, "weeks": 2}, {"name": "SFT", "tokens": 1e9}]
USES = [{"parameters": 8e9, "users": 5}, {"name": "Own", "parameters": 8e9, "users": 5, "chip": "l4"}]
EMBEDDER = {"embedder": {"parameters": 3e8, "items_per_s": 10}}


@pytest.mark.parametrize(
    ("deal", "chips"),
    [({"training": STAGES}, {"mi300x"}), ({"serving": USES}, {"mi300x", "l4"}), ({"encoding": EMBEDDER}, {"mi300x"})],
)
def test_a_workload_that_names_no_chip_gets_one_that_is_sold(deal, chips):
    assert set(nodehour.size(deal | {"chips_sold": SOLD}).in_use.chips) == chips


def test_picking_the_first_chip_that_is_sold_does_not_resize_the_open_deal():
    draft = Draft()
    draft.open(read_scenario({"training": STAGES, "serving": USES}))
    sell_only(draft, ["l40s"])
    assert draft.catalog.sold == {"l40s"} and draft.whole().in_use.chips == ("h100-sxm", "h100-sxm", "l4")


def test_a_servers_note_names_no_chip_because_it_reaches_the_proposal_for_each_of_them():
    assert not families_named(" ".join(server.note or "" for server in builtin_catalog().servers.values()))


def test_no_other_chip_is_in_a_table_a_chart_or_an_option():
    assert chips_compared(DEAL | {"chips_sold": SOLD}) == set(SOLD)


def test_a_fix_offers_only_a_chip_that_is_sold():
    serving = {"model": "deepseek-ai/DeepSeek-V3.2", "users": 4, "chip": "a100-80"}

    def offered(**more):
        findings = nodehour.size({"serving": serving, **more}).sheets["serving"].findings
        return {each.changes["serving.chip"] for each in findings if "serving.chip" in each.changes}

    assert offered(chips_sold=["A100", "B300"]) == {"b300"} != offered()


def test_an_unknown_chip_is_refused():
    with pytest.raises(InputError, match="chips_sold"):
        nodehour.size(DEAL | {"chips_sold": ["H1000"]})


def test_the_choice_is_in_the_examples_the_address_a_link_and_the_next_deal():
    draft = Draft()
    draft.change({"custom_chips": [OWN, OWN | {"id": "y", "name": "Theirs"}], "chips_sold": ["mi300x", "x"]})
    assert draft.value("training.chip") == draft.value("serving.chip") == "mi300x"
    draft.include("serving")
    for parameters in (address_of(draft)[0], dict([link_query(draft).split("=", 1)])):
        open_address(other := Draft(), parameters)
        assert other.catalog.sold == {"mi300x", "x"} and other.value("serving.chip") == "mi300x"
    draft.start_again()
    assert draft.is_example("serving") and draft.catalog.sold == {"mi300x", "x"} and "y" not in draft.catalog.chips
