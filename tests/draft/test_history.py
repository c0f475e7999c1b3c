"""Every change is one step of Undo and Redo."""

from contextlib import suppress
from copy import deepcopy
from itertools import permutations

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from nodehour.draft import history
from nodehour.draft.address import link_query
from nodehour.draft.change_names import change_in_words
from nodehour.draft.editing import Draft
from nodehour.draft.keeping import Keeper
from nodehour.draft.modes import Mode, mode_in_use, switch_mode
from nodehour.draft.pins import Pins
from nodehour.draft.state import DraftState
from nodehour.errors import InputError
from nodehour.scenario import read_scenario
from tests.deals_at_random import deal_at_random
from tests.draft.deals import PRIVATE

TRAINING = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
SERVING = {"parameters": 8e9, "chip": "h200", "users": 20}
PLAN = {
    "Weeks": Mode("training.weeks", 6, excludes=("training.deadline",)),
    "Deadline": Mode("training.deadline", excludes=("training.weeks",)),
    "GPUs": Mode("training.gpus", 16, excludes=("training.weeks",)),
}
EDITS = [
    ("training.weeks", 2),
    ("training.weeks", "soon"),
    ("training.utilisation", 0.3),
    ("training.utilisation", None),
    ("serving.users", 50),
    ("serving.users", -1),
    ("serving.name", "Code"),
    ("serving.chip", "l40s"),
    ("customer", "Acme"),
    ("host.discount", 0.1),
    ("pricing.currency", "EUR"),
]


def chips(name):
    return {"chips.csv": f"id,name,memory_gb,bandwidth_tb_s,bf16_tflops\n{name},{name},96,4,900\n".encode()}


def deal_of(**scenario):
    draft = Draft()
    draft.open(read_scenario(scenario))
    draft.history = history.History()
    return draft


class Editing(RuleBasedStateMachine):
    """Holds a draft against a plain list of the deals that it has been."""

    def __init__(self):
        super().__init__()
        self.draft = deal_of(training=TRAINING, serving=SERVING)
        self.pins = Pins(self.draft)
        self.deals, self.place = [self.deal()], 0

    def deal(self):
        draft = self.draft
        return deepcopy(draft.stated), list(draft.base_catalog.chips), self.pins.all, draft.shows_sellers_terms

    def act(self, action, *arguments):
        with suppress(InputError):
            action(*arguments)
        if self.deal() != self.deals[self.place]:
            self.place += 1
            self.deals[self.place :] = [self.deal()]

    @rule(edit=st.sampled_from(EDITS))
    def edit(self, edit):
        self.act(self.draft.edit, *edit)

    @rule(edit=st.sampled_from(EDITS))
    def preview(self, edit):
        self.draft.trying(lambda tried: tried.edit(*edit))

    @rule(name=st.sampled_from(list(PLAN)))
    def switch(self, name):
        self.act(switch_mode, self.draft, PLAN, name)

    @rule(action=st.sampled_from([Draft.include, Draft.remove]), part=st.sampled_from(["training", "serving", "host"]))
    def include_or_remove(self, action, part):
        self.act(action, self.draft, part)

    @rule(place=st.integers(0, 1), removes=st.booleans())
    def workloads(self, place, removes):
        if len(self.draft.servings) == 1:
            self.act(lambda: self.draft.add_workload(copy=True))
        else:
            self.act(self.draft.remove_workload if removes else self.draft.view, self.draft.servings[place])

    @rule(which=st.sampled_from(["new deal", "upload", "pin", "terms"]))
    def other(self, which):
        draft = self.draft
        actions = {
            "new deal": draft.start_again,
            "upload": lambda: draft.forget_uploads() if draft.has_uploads else draft.add_uploads(chips("z9")),
            "pin": lambda: self.pins.add(read_scenario(draft.portable()), draft.base_catalog),
            "terms": lambda: setattr(draft, "shows_sellers_terms", not draft.shows_sellers_terms),
        }
        self.act(actions[which])

    @precondition(lambda self: self.place > 0)
    @rule()
    def undo(self):
        if "not accepted" in self.draft.to_undo:
            self.draft.undo()
            assert self.deal() == self.deals[self.place]
        self.draft.undo()
        self.place -= 1
        assert self.deal() == self.deals[self.place]

    @precondition(lambda self: self.place < len(self.deals) - 1)
    @rule()
    def redo(self):
        assert self.draft.to_redo
        self.draft.redo()
        self.place += 1
        assert self.deal() == self.deals[self.place]

    def teardown(self):
        while self.place:
            self.undo()
        assert (self.draft.stated["training"], self.draft.stated["serving"]) == (TRAINING, SERVING)
        assert not self.draft.history.done
        while self.place < len(self.deals) - 1:
            self.redo()
        assert not self.draft.to_redo


TestEditing = Editing.TestCase
TestEditing.settings = settings(max_examples=25, stateful_step_count=15)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"training.weeks": 2}, "the change to Weeks allowed, from 6 to 2"),
        ({"training.utilisation": 0.35}, "the change to Chip utilisation, from not stated to 35%"),
        ({"serving.users": 500}, "the change to Users at once, from 100 to 500"),
        ({"customer": "*Acme*"}, "the change to Customer"),
        ({"training.weeks": 2, "training.chip": "b200"}, "the change to Chip and Weeks allowed"),
    ],
)
def test_undo_says_what_it_will_take_back(changes, words):
    draft = deal_of(training=TRAINING)
    draft.change(changes)
    assert (draft.to_undo, draft.to_redo) == (words, "")
    draft.undo()
    assert (draft.to_undo, draft.to_redo, draft.history.news) == ("", words, f"Undone: {words}.")


def test_the_change_between_any_two_deals_has_a_name_without_the_users_words():
    deals = [PRIVATE, {"training": TRAINING}, *(deal_at_random(seed) for seed in range(20))]
    states = [DraftState(Draft().catalog, read_scenario(deal).as_stated()) for deal in deals]
    for pair in permutations(states, 2):
        assert (words := change_in_words(*pair)).startswith("the ") and "SECRET" not in words


def test_a_mode_that_states_nothing_comes_back_with_redo():
    draft = deal_of(training=TRAINING)
    switch_mode(draft, PLAN, "Deadline")
    draft.undo()
    assert (mode_in_use(draft, PLAN), draft.set_aside) == ("Weeks", {})
    draft.redo()
    assert (mode_in_use(draft, PLAN), draft.set_aside) == ("Deadline", {"training.weeks": 6})


def test_the_oldest_steps_go_when_there_are_too_many_or_they_are_too_large(monkeypatch):
    monkeypatch.setattr(history, "MAX_STEPS", 8)
    draft = deal_of(training=TRAINING)
    for weeks in range(10, 20):
        draft.edit("training.weeks", weeks)
    while draft.to_undo:
        draft.undo()
    assert draft.value("training.weeks") == 11
    for number in range(7):
        draft.add_uploads(chips(f"z{number}"))
    assert len(draft.history.done) == history.MAX_UPLOAD_STEPS


def test_opening_an_address_is_no_step():
    name, _, token = link_query(deal_of(training=TRAINING)).partition("=")
    assert Keeper(None, {name: token}, {}).draft.to_undo == ""
