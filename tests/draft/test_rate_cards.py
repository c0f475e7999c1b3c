"""A deal's rates against the card that is loaded now."""

from nodehour import size
from nodehour.catalog import builtin_catalog
from nodehour.catalog.own_files import with_files
from nodehour.draft.editing import Draft
from nodehour.draft.keeping import Keeper
from nodehour.export.json_summary import scenario_json
from nodehour.scenario.stored import read_file
from tests.draft.test_host import deal_of

RUN = {"parameters": 13e9, "tokens": 300e9, "gpus": 72, "term": "3m"}
GPU_HOURS = 72 * 2_160


def card(*rows):
    return {"rates.csv": "\n".join(["chip,term,per_gpu_hour", *rows]).encode()}


def rate_in(summary):
    return round(line.value / GPU_HOURS, 6) if (line := summary.lines.get("training_cost.reserved")) else None


def card_remark(summary):
    return next((each for each in summary.findings if each.code.startswith("training.card_")), None)


def sent_at_2():
    draft = deal_of({"training": RUN})
    draft.add_uploads(card("H100,,2"))
    return read_file(scenario_json(draft.whole()))


def test_a_sent_deal_keeps_its_rate_and_says_what_the_card_asks_now():
    catalog = with_files(builtin_catalog(), card("H100,,3"))
    assert rate_in(size(sent_at_2(), catalog=catalog)) == 2
    draft = Draft(catalog)
    draft.open(sent_at_2())
    assert draft.stated == draft.state.as_sent.as_stated() and rate_in(draft.whole()) == 2
    remark = card_remark(draft.summary("deal"))
    assert "sent at USD 2.00; the card now says USD 3.00" in remark.text
    assert card_remark(draft.outgoing(draft.whole())) is None
    draft.apply_fix("deal", remark)
    assert rate_in(draft.whole()) == rate_in(size(read_file(scenario_json(draft.whole())))) == 3


def test_a_sent_deal_keeps_its_rate_through_a_reload():
    catalog = with_files(builtin_catalog(), card("H100,,3"))
    tab = Keeper(catalog, {}, {})
    tab.draft.open(sent_at_2())
    assert rate_in(Keeper(catalog, tab.address(), tab.unsaved).draft.whole()) == 2


def test_a_deal_that_is_still_being_made_takes_the_card_and_says_so():
    summary = size(sent_at_2().as_stated(), catalog=with_files(builtin_catalog(), card("H100,,3")))
    assert rate_in(summary) == 3 and "saved at USD 2.00; the card now says USD 3.00" in card_remark(summary).text


def test_an_unchanged_card_changes_nothing():
    summary = size(sent_at_2(), catalog=with_files(builtin_catalog(), card("H100,,2")))
    assert card_remark(summary) is None and summary.scenario == sent_at_2().as_stated()


def test_a_new_card_replaces_the_old_and_can_be_dropped():
    draft = deal_of({"training": RUN})
    draft.add_uploads(card("H100,3m,2.6"))
    draft.add_uploads(card("H100,,3.5"))
    assert draft.whole().lines["training_cost.reserved"].value == 544_320
    draft.drop_card()
    assert rate_in(draft.whole()) is None and not draft.has_card


def test_a_new_card_also_replaces_the_rates_saved_from_the_old():
    for rows, expected in (("H100,,3", 3), ("B200,,5", None), ("H100,1y,1", None)):
        draft = Draft()
        draft.open(sent_at_2())
        draft.add_uploads(card(rows))
        assert rate_in(draft.whole()) == expected


def test_no_upload_deletes_a_typed_rate():
    draft = deal_of({"training": RUN, "pricing": {"rates": [{"chip": "h100-sxm", "per_gpu_hour": 2}]}})
    draft.add_uploads(card("H100,,3"))
    assert rate_in(draft.whole()) == 2 and "the card says USD 3.00" in card_remark(draft.whole()).text
    draft.drop_card()
    assert rate_in(draft.whole()) == 2
