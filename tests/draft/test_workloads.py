"""What a draft keeps for each serving workload stays with that workload."""

import pytest

from nodehour import InputError, Scenario
from nodehour.draft.editing import Draft
from nodehour.draft.modes import Mode, mode_in_use, switch_mode
from nodehour.draft.state import stored_aside, with_stored_aside
from nodehour.workload import WorkloadId

CHAT = {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "users": 100}
CODE = {"name": "Code", "parameters": 8e9, "chip": "h200", "users": 20}
MAIL = {"name": "Mail", "parameters": 8e9, "chip": "l40s", "users": 5}
FIRST, SECOND, THIRD = (WorkloadId("serving", name) for name in ("", "Code", "Mail"))


def deal_of(**scenario):
    draft = Draft()
    draft.open(Scenario(**scenario))
    return draft


def test_a_change_or_a_bad_entry_is_for_the_workload_in_view():
    draft = deal_of(serving=[CHAT, CODE])
    draft.view(SECOND)
    draft.change({"serving.chip": "b200"})
    assert draft.stated["serving"] == [CHAT, CODE | {"chip": "b200"}]
    assert draft.summary("serving").lines["serving.chip"] == draft.whole().lines["Code/serving.chip"]
    with pytest.raises(InputError, match=r"^serving\.chip.*h900"):
        draft.change({"serving.chip": "h900"})
    draft.edit("serving.users", "lots")
    draft.view(FIRST)
    assert not draft.rejected
    draft.discard_rejected()
    draft.view(SECOND)
    assert draft.rejected["serving.users"].given == "lots"


def test_what_is_kept_follows_a_workload_through_a_removal_a_new_name_and_an_undo():
    draft = deal_of(serving=[CHAT, CODE, MAIL])
    modes = {"Users": Mode("serving.users"), "Rate": Mode("serving.requests_per_s")}
    for workload in draft.servings:
        draft.view(workload)
        switch_mode(draft, modes, "Rate")
    draft.edit("serving.prompt_tokens", "long")
    draft.change({"serving.name": "Post"})
    draft.remove_workload(SECOND)
    assert (draft.in_view.name, draft.set_aside, mode_in_use(draft, modes)) == ("Post", {"serving.users": 5}, "Rate")
    assert list(draft.rejected) == ["serving.prompt_tokens"]
    draft.view(FIRST)
    assert draft.set_aside == {"serving.users": 100}
    draft.undo()
    draft.view(SECOND)
    assert draft.set_aside == {"serving.users": 20}


def test_a_new_workload_inherits_nothing_from_a_removed_one_of_its_name():
    draft = deal_of(serving=CHAT)
    draft.add_workload(copy=True)
    draft.put_aside({"serving.gpus": 8})
    draft.remove_workload(removed := draft.in_view)
    draft.add_workload(copy=True)
    assert (draft.in_view, draft.set_aside) == (removed, {})


def test_values_set_aside_are_read_as_the_first_release_stored_them():
    stored = {"0/serving.gpus": 1, "serving.gpus": 2, "2/serving.gpus": 3, "training.weeks": 4, "workload in view": 1}
    draft = deal_of(serving=[CHAT, CODE, MAIL])
    draft.commit(with_stored_aside(draft.state, stored))
    assert draft.in_view == SECOND
    assert with_stored_aside(draft.state, stored_aside(draft.state)) == draft.state
    for gpus, workload in enumerate((FIRST, SECOND, THIRD), 1):
        draft.view(workload)
        assert draft.set_aside == {"serving.gpus": gpus, "training.weeks": 4}


def test_a_workloads_machines_and_prices_follow_it_through_a_new_name_and_into_first_place():
    draft = deal_of(serving=[CHAT, MAIL], host={"cores": 64, "workloads": [{"name": "Mail", "machines": 3}]})
    drives = [row.id for row in draft.whole().bom.rows if "/drive/" in row.id]
    draft.change({"host.overrides": [{"row": row, "unit_price": 100 + place} for place, row in enumerate(drives)]})

    def priced(prefix):
        rows = [row for row in draft.whole().bom.rows if row.id.removeprefix("spare/").startswith(f"{prefix}serving/")]
        return [(row.quantity, row.unit_price) for row in rows]

    before = priced("Mail/")
    assert (6, 101) in before
    draft.view(THIRD)
    draft.change({"serving.name": "Post"})
    assert priced("Post/") == before
    draft.remove_workload(FIRST)
    assert priced("") == before
    assert draft.stated["host"].keys() == {"machines", "overrides"}
