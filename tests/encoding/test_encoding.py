"""Embedders, rerankers, guards and speech-to-text, from their demand to the machines and the order."""

import csv
import math

import pytest

import nodehour
from nodehour import InputError
from nodehour.catalog import builtin_catalog
from nodehour.catalog.encoder_models import encoder_models
from nodehour.catalog.paths import DATA
from nodehour.draft.shareable import shareable
from nodehour.explore.exploration import explore
from nodehour.proposal.story import story_of
from nodehour.scenario import read_scenario
from nodehour.scenario.scaling import with_demand_times
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.sized import work_out
from nodehour.workload import ENCODING
from tests.working import check_summary

LLAMA = {"model": "meta-llama/Llama-3.1-8B-Instruct", "chip": "h200"}
RAG = LLAMA | {"preset": "rag", "requests_per_s": 2}
EMBEDDER = {"model": "BAAI/bge-large-en-v1.5"}
RERANKER = {"model": "BAAI/bge-reranker-v2-m3"}
GUARD = {"model": "meta-llama/Llama-Guard-3-8B"}
WHISPER = {"model": "openai/whisper-large-v3", "audio_hours_per_day": 80}
ALL = {"embedder": EMBEDDER | {"corpus_passages": "5M"}, "reranker": RERANKER, "guard": GUARD, "speech": WHISPER}
PRICES = {"rates": [{"chip": "h200", "per_gpu_hour": 3}]}


def measured(model, demand, per_s, chip="h100-sxm"):
    return model | {"items_per_s": demand, "measured_per_s": per_s, "measured_chip": chip}


def values(**scenario):
    summary = nodehour.size(scenario)
    check_summary(summary)
    return {key: line.value for key, line in summary.lines.items()}


def codes(**scenario):
    return {each.code: each for each in nodehour.size(scenario).findings}


def test_models_take_turns_on_the_same_gpus():
    both = {"embedder": measured(EMBEDDER, 300, 1_000), "reranker": measured(RERANKER, 200, 500)}
    assert values(encoding=both)["encoding.gpus"] == 1  # 0.3 + 0.4 is just 70%
    both["reranker"]["items_per_s"] = 1_000
    assert values(encoding=both)["encoding.gpus"] == math.ceil(2.3 / 0.7) == 4


def test_models_that_do_not_fit_together_take_their_own_gpus():
    small = {
        "guard": GUARD | {"items_per_s": 0.1},
        "embedder": {"model": "Qwen/Qwen3-Embedding-8B", "items_per_s": 0.1},
    }
    assert values(encoding=small | {"chip": "l40s"})["encoding.gpus"] == 1
    apart = values(encoding=small | {"chip": "l4"}, host={})
    assert (apart["encoding.gpus"], apart["host.machines"]) == (2, 1)


def test_a_model_larger_than_the_gpu_is_insufficient_and_its_fix_holds():
    encoding = {"guard": {"parameters": "30B", "items_per_s": 1}, "chip": "l4"}
    finding = codes(encoding=encoding)["encoding.does_not_fit"]
    assert finding.state == "insufficient"
    assert nodehour.size({"encoding": encoding | {"chip": finding.changes["encoding.chip"]}}).states["encoding"] != (
        "insufficient"
    )


def test_demand_follows_the_uses():
    chat = LLAMA | {"name": "Chat", "requests_per_s": 6, "prompt_tokens": 900, "output_tokens": 100}
    found = values(serving=[RAG, chat], encoding=ALL)
    assert [found[f"encoding.{task}.demand"] for task in ("embedder", "reranker", "guard")] == [2, 2 * 50, 2 * 8]
    assert found["encoding.guard.tokens"] == round((2 * 5_300 + 6 * 1_000) / 16)
    assert found["encoding.speech.audio"] == 80 / 8
    named = {"guard": GUARD | {"uses": ["chat"]}}
    assert values(serving=[RAG, chat], encoding=named)["encoding.guard.demand"] == 12
    lost = {"serving": [RAG, chat], "encoding": {"guard": GUARD | {"uses": ["Gone"]}}}
    assert values(**lost)["encoding.guard.demand"] == 16 and "encoding.unknown_use" in codes(**lost)


def test_users_at_once_ask_at_the_pace_of_their_targets():
    users = LLAMA | {"users": 110, "output_tokens": 200, "first_token_s": 1, "user_tokens_per_s": 20}
    assert values(serving=users, encoding={"embedder": EMBEDDER})["encoding.embedder.demand"] == pytest.approx(10)


def test_no_demand_is_never_feasible():
    assert codes(encoding={"reranker": RERANKER})["encoding.no_demand"].state == "conditional"


def test_a_corpus_takes_the_time_that_queries_leave_and_a_window_adds_gpus():
    embedder = measured(EMBEDDER, 500, 1_000) | {"corpus_passages": 36e6}
    assert values(encoding={"embedder": embedder})["encoding.index_hours"] == pytest.approx(20)
    hurried = values(encoding={"embedder": embedder | {"index_hours": 2}})
    assert hurried["encoding.gpus"] == 6 and hurried["encoding.index_hours"] <= 2


def test_a_measurement_holds_only_on_its_chip():
    encoding = {"embedder": measured(EMBEDDER, 1, 99_999), "chip": "l4"}
    assert nodehour.size({"encoding": encoding}).lines["encoding.embedder.speed"].basis == "predicted"


@pytest.mark.parametrize("row", encoder_models().values(), ids=lambda row: row.id)
def test_every_usual_model_has_a_source_and_a_range(row):
    demand = {"audio_hours_per_day": 1} if row.task == "speech" else {"items_per_s": 1}
    lines = nodehour.size({"encoding": {row.task: {"model": row.id} | demand}}).lines
    speed = lines[f"encoding.{row.task}.speed"]
    assert speed.low < speed.value < speed.high
    assert lines[f"encoding.{row.task}.model"].source.startswith("https://")


def test_no_range_passes_the_chips_peak():
    speed = nodehour.size({"encoding": {"guard": GUARD | {"items_per_s": 1}}}).lines["encoding.guard.speed"]
    assert speed.high * 512 * 2 * 6.9e9 < 989e12


@pytest.mark.parametrize("id", ["e40", "e31", "e112", "e113"])
def test_published_runs_lie_in_the_range_that_sizing_gives(id):
    with (DATA / "measured" / "encoder_runs.csv").open() as file:
        run = next(each for each in csv.DictReader(file) if each["id"] == id)
    task, demand = "embedder", {"items_per_s": 1, "tokens": run["input_tokens"]}
    if run["task"] == "speech_to_text":
        task, demand = "speech", {"audio_hours_per_day": 1}
    scenario = {"encoding": {task: {"model": run["name"]} | demand, "chip": run["chip"]}}
    speed = nodehour.size(scenario).lines[f"encoding.{task}.speed"]
    assert speed.low < float(run["items_per_s"] or run["audio_seconds_per_s"]) < speed.high


def test_it_takes_a_free_gpu_of_the_deals_own_machine_and_totals_add_up():
    deal = {"serving": RAG, "host": {}, "pricing": PRICES}
    before, after = values(**deal), values(**deal, encoding=ALL)
    assert after["deal.nodes"] == before["deal.nodes"] == 1
    assert after["deal.gpus"] == before["deal.gpus"] + after["encoding.gpus"]
    assert after["encoding_cost.per_month"] == after["encoding.gpus"] * 730 * 3
    rents = [work_out(each).order.rent for each in (deal, deal | {"encoding": ALL})]
    assert rents[1] == rents[0] + after["encoding_cost.per_month"]


def test_it_takes_a_machine_only_where_none_has_room_or_its_chip_differs():
    full, small = LLAMA | {"requests_per_s": 2, "replicas": 8, "engine": {"tp": 1}}, {"embedder": EMBEDDER}
    assert work_out({"serving": full, "encoding": small}).estate.machines == 2
    assert work_out({"serving": [full, RAG | {"name": "RAG"}], "encoding": small}).estate.machines == 2
    assert work_out({"serving": RAG, "encoding": small | {"chip": "l4"}}).estate.machines == 2


def test_machines_that_are_stated_for_it_are_its_own_and_follow_the_hosts_server():
    host = {"server": "sr680a-v3", "encoding": {"machines": 1}}
    groups = work_out({"serving": RAG, "encoding": {"embedder": EMBEDDER}, "host": host}).estate.groups
    assert [(group.title, group.server.id) for group in groups] == [("Serving", "sr680a-v3"), ("Encoding", "sr680a-v3")]


def test_its_spare_follows_serving_and_stands_in_another_machine():
    site = work_out({"serving": RAG | {"redundancy": "server"}, "encoding": {"embedder": EMBEDDER}}).estate.sites[0]
    (group,) = site.groups
    assert site.machines == 2 and group.pools[1].placement.gpus == 2
    assert all(mix.replicas[1] == 1 for mix in group.packing.mixes)


def test_each_site_is_sized_for_the_load_that_must_survive():
    sites = {"locations": [{"name": "A"}, {"name": "B"}], "surviving_share": 0.6}
    deal = {"serving": RAG, "encoding": {"embedder": measured(EMBEDDER, 3_000, 1_000, "h200")}, "sites": sites}
    assert values(**deal, host={})["encoding.gpus"] == 2 * math.ceil(0.6 * 3 / 0.7)
    sized = work_out(deal)
    assert sized.estate.machines == 2
    assert [pool.times_carried for pool in sized.workloads[ENCODING].pools] == pytest.approx([0.7, 0.7])


def test_the_api_is_still_compared():
    pricing = PRICES | {"api_per_million_in": 1, "api_per_million_out": 3}
    without, beside = (
        work_out({"serving": RAG, "pricing": pricing} | more).order.api_to_beat for more in ({}, {"encoding": ALL})
    )
    assert beside == without is not None


def test_an_edit_to_a_followed_use_sizes_it_again():
    cache, catalog = SizingCache(), builtin_catalog()
    for rate in (2, 20):
        sized = work_out({"serving": RAG | {"requests_per_s": rate}, "encoding": ALL}, catalog, cache)
        assert sized.workloads[ENCODING].tasks[0].demand.per_s == rate


@pytest.mark.parametrize("serving", [None, RAG])
def test_growth_scales_stated_and_followed_demand_once(serving):
    stated = {"serving": serving, "encoding": ALL | {"guard": GUARD | {"items_per_s": 5}}}
    now, then = (work_out(with_demand_times(read_scenario(stated), by)).workloads[ENCODING] for by in (1, 3))
    assert [each.demand.per_s for each in then.tasks] == [3 * each.demand.per_s for each in now.tasks]
    assert then.tasks[0].passages == 5e6


def test_a_link_and_the_proposal_carry_it():
    stated = read_scenario({"serving": RAG, "encoding": ALL}).as_stated()
    assert shareable(stated) == stated
    story = story_of(explore(stated))
    assert story.needs[-1].purpose == "run an embedder, a reranker, a guard and speech-to-text"
    assert story.needs[-1].details[-1].startswith("Indexing 5M passages takes") and "encoder" in story.studies


@pytest.mark.parametrize(
    ("encoding", "field"),
    [
        ({}, "encoding.embedder"),
        ({"embedder": {"model": "nobody/nothing"}}, "encoding.embedder.model"),
        ({"embedder": {"model": "openai/whisper-large-v3"}}, "encoding.embedder.model"),
        ({"speech": WHISPER | EMBEDDER}, "encoding.speech.model"),
        ({"speech": {"model": WHISPER["model"]}}, "encoding.speech.audio_hours_per_day"),
        ({"guard": GUARD | {"items_per_s": 1, "uses": ["Chat"]}}, "encoding.guard.uses"),
        ({"guard": GUARD | {"measured_per_s": 1}}, "encoding.guard.measured_chip"),
        ({"embedder": EMBEDDER | {"index_hours": 1}}, "encoding.embedder.index_hours"),
        ({"embedder": EMBEDDER, "chip": "h9000"}, "encoding.chip"),
    ],
)
def test_bad_input_names_its_field(encoding, field):
    with pytest.raises(InputError) as error:
        nodehour.size({"encoding": encoding})
    assert error.value.field == field
