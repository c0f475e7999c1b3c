"""What the text of a box means."""

import pytest

from nodehour.draft.editing import Draft
from nodehour.ui.kit.field_text import from_box
from nodehour.ui.kit.widgets import field_of


def typed(path, text):
    draft = Draft()
    draft.edit(path, from_box(text, field_of(path)))
    return draft


@pytest.mark.parametrize(
    ("path", "text", "share"),
    [
        ("training.margin", "1", 0.01),
        ("training.margin", "0.5%", 0.005),
        ("training.margin", "0", 0),
        ("training.margin", "12,5", 0.125),
        ("training.margin", "+20", 0.2),
        ("serving.engine.memory_utilisation", "0.85", 0.85),  # 0.85% is not allowed
        ("serving.engine.memory_utilisation", "85", 0.85),
    ],
)
def test_a_box_of_shares_reads_percentages(path, text, share):
    draft = typed(path, text)
    assert draft.is_stated(path) and draft.value(path) == pytest.approx(share)


@pytest.mark.parametrize("path", ["training.margin", "training.utilisation", "serving.cache_hit_rate", "host.spares"])
@pytest.mark.parametrize("text", ["0.5", ".5", "0,5"])
def test_a_bare_fraction_with_two_readings_is_refused_and_both_are_named(path, text):
    draft = typed(path, text)
    assert not draft.is_stated(path)
    assert f"write 50% or {text}%" in draft.rejected[path].error.problem
    draft.edit("training.tokens", "1T")  # a refused entry is tried again with the next
    assert not draft.is_stated(path)


def test_a_scenario_still_reads_a_fraction():
    draft = Draft()
    draft.change({"training.margin": "0.5", "training.utilisation": 0.3})
    assert (draft.value("training.margin"), draft.value("training.utilisation")) == (0.5, 0.3)
