"""The buyer's view, in process."""

from tests.proposal.deals import THREE
from tests.ui.driving import figures, open_page, run, stated, text_of


def test_each_slider_changes_the_deal_and_the_three_keep_their_places():
    app = open_page("proposal", {**THREE, "customer": "<b>Helix</b>"})
    labels, first = [each.label for each in app.select_slider], figures(app)
    assert len(labels) == 3 and not app.text_input and "<b>Helix</b>" in text_of(app)
    for place in range(3):
        slider, before = app.select_slider[place], stated(app)
        stop = slider.options[slider.options.index(slider.value) + 1]
        run(slider.set_value(stop))
        assert stated(app) != before and app.select_slider[place].value == stop
        assert [each.label for each in app.select_slider] == labels
    assert figures(app)["GPUs"] != first["GPUs"]


def test_an_empty_deal_proposes_no_example():
    app = open_page("proposal")
    assert "no proposal yet" in text_of(app) and not figures(app)
