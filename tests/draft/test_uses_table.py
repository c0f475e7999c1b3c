"""The serving workloads, edited as a table."""

import pytest

from nodehour.draft.editing import Draft
from nodehour.draft.uses_table import GridEdits, edit_grid, of_every_use, set_for_every_use, use_table
from nodehour.scenario import read_scenario

SMALL = "meta-llama/Llama-3.1-8B-Instruct"
CHAT = {"name": "Chat", "model": SMALL, "staff": 1_000, "daily_active_share": 0.5, "requests_per_person_per_day": 10}
SEARCH = {"name": "Search", "model": SMALL, "users": 8, "cache_hit_rate": 0.2, "engine": {"tp": 1}, "term": "1y"}
HOST = {"workloads": [{"name": "Search", "ram_gb": 512}]}


def opened(**deal):
    draft = Draft()
    draft.open(read_scenario({"serving": [CHAT, SEARCH], **deal}))
    return draft


def typed(draft, **edits):
    return edit_grid(draft, draft.stated, GridEdits(**edits))


def test_a_cell_changes_its_own_input_and_no_other():
    draft = opened()
    assert typed(draft, edited={0: {"people": "2,000"}, 1: {"prompt_tokens": "8k"}}) == []
    assert draft.stated["serving"] == [CHAT | {"staff": 2_000}, SEARCH | {"prompt_tokens": 8_000}]
    assert "share_replicas" not in draft.stated


@pytest.mark.parametrize(
    ("cells", "demand"),
    [
        ({"requests_in_total": "20k"}, {"staff": 1_000, "daily_active_share": 0.5, "requests_per_person_per_day": 40}),
        ({"requests_in_total": "100"}, {"staff": 1_000, "daily_active_share": 0.1, "requests_per_person_per_day": 1}),
        ({"requests_per_person": ""}, {"staff": 1_000}),
        ({"people": ""}, {"requests_per_day": 5_000}),
        ({"documents_per_night": "900"}, {"documents_per_night": 900}),
        ({"users_at_once": "12"}, {"users": 12}),
    ],
)
def test_a_cell_of_demand_gives_the_demand_that_was_typed(cells, demand):
    draft = opened()
    assert typed(draft, edited={0: cells}) == []
    assert draft.stated["serving"][0] == {"name": "Chat", "model": SMALL, **demand}


def test_people_replace_users_at_once_which_would_otherwise_win():
    draft = opened()
    typed(draft, edited={1: {"people": "300"}})
    assert draft.shown.servings[1].users is None and draft.shown.servings[1].staff == 300


def test_people_do_not_wipe_out_a_nights_documents():
    draft = opened(serving={"model": SMALL, "documents_per_night": 900})
    assert "Serving, People" in typed(draft, edited={0: {"people": "5"}})[0]
    assert draft.stated["serving"]["documents_per_night"] == 900


def test_a_bad_cell_is_named_and_the_others_are_taken():
    draft = opened()
    bad = {"people": "lots", "model": "Llama", "name": "search", "output_tokens": "90"}
    problems = typed(draft, edited={0: bad}, added=[{"model": "8B", "people": "5"}])
    assert [each.partition(":")[0] for each in problems] == ["Chat, People", "Chat, Model", "Chat, Name", "Row 3, Name"]
    assert draft.stated["serving"] == [CHAT | {"output_tokens": 90}, SEARCH]


def test_what_the_host_says_of_a_use_follows_its_row():
    draft = opened(host=HOST)
    before = draft.stated
    assert typed(draft, edited={1: {"name": "Find"}}) == []
    assert draft.stated["host"] == {"workloads": [{"name": "Find", "ram_gb": 512}]}
    edit_grid(draft, before, GridEdits(added=[{"name": "New", "model": "8B", "people": "50"}], deleted=[0]))
    assert draft.stated["host"] == {"ram_gb": 512}
    assert draft.stated["serving"][1] == {"name": "New", "parameters": 8e9, "staff": 50, "term": "1y"}


def test_a_second_row_takes_the_example_into_the_deal_and_shares_replicas():
    draft = Draft()
    typed(draft, added=[{"name": "Search", "model": "Llama 3.1 70B", "chip": "H200", "people": "500"}])
    assert len(draft.stated["serving"]) == 2 and draft.stated["share_replicas"]


def test_the_last_row_stays():
    draft = opened()
    assert "one row" in typed(draft, deleted=[0, 1])[0]
    assert draft.stated["serving"] == CHAT


def test_an_upload_replaces_serving_alone_and_is_one_step_to_undo():
    draft = opened(host=HOST, customer="Northbank")
    before, rows = draft.stated, [{"name": f"Use {n}", "model": SMALL, "staff": 100} for n in range(12)]
    use_table(draft, rows, {"chip": "h200"}, {})
    assert draft.stated["serving"] == [row | {"chip": "h200"} for row in rows]
    assert draft.stated["customer"] == "Northbank"
    assert draft.sized("serving").order.gpus == 1
    draft.undo()
    assert draft.stated == before


def test_one_choice_sets_every_use_in_one_step_and_a_new_row_takes_it():
    draft = opened(serving=[CHAT | {"chip": "L40S"}, SEARCH])
    assert (of_every_use(draft, "chip"), of_every_use(draft, "weights")) == (None, "")
    set_for_every_use(draft, "chip", "h200")
    assert typed(draft, added=[{"name": "New", "model": "8B", "people": "50"}]) == []
    assert [each["chip"] for each in draft.stated["serving"]] == ["h200"] * 3
    draft.undo()
    draft.undo()
    assert of_every_use(draft, "chip") is None
