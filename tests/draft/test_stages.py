"""Editing a programme's stages loses nothing, and what a draft keeps for a stage stays with that stage."""

from nodehour import Scenario
from nodehour.draft import stages
from nodehour.draft.editing import Draft
from nodehour.draft.shareable import shareable
from nodehour.draft.state import stored_aside, with_stored_aside

SMALL = {"parameters": 1e9, "tokens": 20e9, "weeks": 6, "chip": "b200"}
MAIN = {"name": "Main", "parameters": 13e9, "tokens": 300e9}
SFT = {"name": "SFT", "tokens": 1e9}


def deal_of(training, in_view=0):
    draft = Draft()
    draft.open(Scenario(training=training))
    stages.view_stage(draft, draft.stages[in_view])
    return draft


def models(draft):
    return [(each.name, each.parameters) for each in draft.shown.stages]


def test_an_edit_is_for_the_stage_in_view_or_for_the_reservation():
    draft = deal_of([SMALL, MAIN, SFT], 2)
    assert draft.is_stated("training.parameters") and draft.is_stated("training.chip")
    draft.change({"training.tokens": 2e9, "training.weeks": 8, "training.site.restart_minutes": 5})
    assert draft.stated["training"] == [
        SMALL | {"weeks": 8, "site": {"restart_minutes": 5}},
        MAIN,
        SFT | {"tokens": 2e9},
    ]
    assert "Weeks allowed" in draft.to_undo
    assert draft.summary("training").lines["training.tokens"].value == 2e9
    assert draft.summary("training").sheets["training"].answer == draft.whole().sheets["training"].answer
    assert shareable(draft.stated) == draft.stated


def test_a_stage_keeps_its_model_when_stages_move_or_go():
    draft = deal_of([SMALL, MAIN, SFT])
    draft.put_aside({"training.text_gb": 5})
    stages.move_stage(draft, 1)
    assert models(draft) == [("Main", 13e9), ("Stage 1", 1e9), ("SFT", 13e9)]
    assert (draft.stage_place, draft.set_aside, draft.value("training.weeks")) == (1, {"training.text_gb": 5}, 6)
    before = draft.stated
    stages.view_stage(draft, draft.stages[0])
    stages.remove_stage(draft)
    assert (models(draft), draft.value("training.chip")) == ([("Stage 1", 1e9), ("SFT", 13e9)], "b200")
    assert draft.to_undo == "the change to the number of stages"
    draft.undo()
    assert draft.stated == before


def test_adding_stages_and_removing_them_leaves_the_single_run():
    draft = deal_of(SMALL)
    for kind in ("SFT", "SFT", None, "RL"):
        stages.add_stage(draft, kind)
    assert [each.name for each in draft.stages] == ["", "SFT", "SFT 2", "SFT 3", "RL"]
    draft.change({"training.confidence": 0.8})
    for _ in range(4):
        stages.remove_stage(draft)
    assert draft.stated["training"] == SMALL and not draft.summary("training").sheets["training"].stages


def test_what_is_set_aside_follows_a_new_name_and_survives_the_address():
    draft = deal_of([SMALL, MAIN], 1)
    draft.put_aside({"training.text_gb": 5})
    draft.edit("training.name", "Stage 1")
    assert "twice" in draft.rejected["training.name"].error.problem
    draft.edit("training.name", "Big")
    assert (draft.state.stage_in_view.name, draft.set_aside, draft.rejected) == ("Big", {"training.text_gb": 5}, {})
    assert with_stored_aside(deal_of(draft.stated["training"]).state, stored_aside(draft.state)) == draft.state
    stages.view_stage(draft, draft.stages[0])
    assert not draft.set_aside


def test_each_objective_gets_its_own_inputs_back():
    run = SMALL | {"sequence_length": 2_048, "utilisation": 0.3}
    draft = deal_of(run)
    stages.switch_objective(draft, "grpo")
    draft.change({"training.rl.steps": 77})
    stages.switch_objective(draft, "dpo")
    assert draft.value("training.pairs") and not draft.is_stated("training.rl")
    stages.switch_objective(draft, "grpo")
    assert draft.value("training.rl.steps") == 77
    stages.switch_objective(draft, None)
    assert draft.stated["training"] == run
