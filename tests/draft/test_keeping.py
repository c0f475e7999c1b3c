"""A tab's work, kept in its address and in the browser's storage, for which a dictionary stands in."""

import random
from dataclasses import fields, replace
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from nodehour import Scenario
from nodehour.catalog import Catalog
from nodehour.catalog.own_files import TABLES
from nodehour.draft.address import link_query
from nodehour.draft.keeping import Keeper, keys_in
from nodehour.scenario.stored import read_json, read_token, unpack_token, write_token
from tests.catalog.reseller import DEAL, FILES, picture
from tests.draft.deals import PRIVATE, has_secrets

RELEASED = Path(__file__).parents[1] / "scenario" / "version_1"
UPLOADS = FILES | {
    "rates.csv": b"chip,per_gpu_hour,provider\nz9,1.777,SECRET Cloud\nh200,3.777,\n",
    "logo.png": picture(),
    "reseller.txt": b"Northrack",
}


class Browser(dict):
    def open(self, address):
        return Keeper(None, address, {key: self[key] for key in keys_in(address) if key in self})

    def address_of(self, tab):
        address = tab.address()
        self.update(tab.unsaved)
        tab.storage_answered({})
        assert not has_secrets([unpack_token(token) for name, token in address.items() if name != "kept"])
        return address

    def reload(self, tab):
        return self.open(self.address_of(tab))

    def tab_with(self, scenario):
        return self.open({"deal": write_token(scenario)})


@pytest.fixture
def browser():
    return Browser()


def test_a_deal_with_nothing_private_needs_no_storage(browser):
    assert browser.address_of(browser.open({})) == {}
    assert browser.address_of(browser.tab_with({"training": PRIVATE["training"]})).keys() == {"deal"}
    assert not browser


def test_a_reload_brings_back_all_the_work_and_stores_nothing_again(browser):
    tab = browser.tab_with(PRIVATE)
    tab.pins.add(Scenario(**PRIVATE), tab.draft.base_catalog)
    tab.draft.view(tab.draft.servings[1])
    tab.draft.put_aside({"serving.config": {"_name_or_path": "SECRET"}})
    address = browser.address_of(tab)
    again = browser.open(address)
    assert (
        replace(again.draft.state, pins=tab.pins.all) == tab.draft.state
        and again.draft.stated == Scenario(**PRIVATE).as_stated()
    )
    assert again.pins.stored() == tab.pins.stored()
    assert (again.address(), again.unsaved, again.problem, again.lacks_entries) == (address, {}, "", False)


def test_uploads_come_back_whole_and_a_slider_stores_nothing(browser):
    tab = browser.open({})
    tab.draft.add_uploads(UPLOADS)
    tab.draft.open(Scenario(**DEAL, customer="SECRET"))
    kept = browser.address_of(tab)["kept"]
    tab.draft.edit("serving.users", 9)
    assert (tab.address()["kept"], tab.unsaved) == (kept, {})
    again = browser.reload(tab)
    assert again.draft.stated == tab.draft.stated
    assert again.draft.whole().to_dict() == tab.draft.whole().to_dict()
    before, after = tab.draft.base_catalog, again.draft.base_catalog
    assert after.letterhead == before.letterhead
    for kind in TABLES:
        rows, rows_before = ({key: dict(row) for key, row in getattr(each, kind).items()} for each in (after, before))
        assert rows == rows_before
    again.draft.forget_uploads()
    assert not browser.reload(again).draft.has_uploads


def test_every_part_of_a_catalogue_that_can_be_uploaded_is_stored():
    never_uploaded = {"as_of", "terms", "models", "software", "sold"}
    stored = {each.name for each in fields(Catalog)} - never_uploaded
    assert stored == {*TABLES, "letterhead"}, "add the new part to nodehour/draft/stored_uploads.py"


def test_another_browser_gets_what_a_link_gives(browser):
    tab = browser.open({})
    tab.draft.add_uploads(UPLOADS)
    tab.draft.open(Scenario(**PRIVATE))
    buyer = Browser().open(browser.address_of(tab))
    assert buyer.draft.stated == read_token(link_query(tab.draft).removeprefix("sent=")).as_stated()
    assert (buyer.lacks_entries, buyer.problem) == (True, "")
    buyer.draft.edit("training.weeks", 3)
    returned = browser.open(buyer.address())
    assert not has_secrets(returned.draft.stated) and not returned.draft.has_uploads


def test_tabs_from_one_address_go_their_own_ways(browser):
    first = browser.tab_with(PRIVATE)
    bookmark = browser.address_of(first)
    second = browser.open(bookmark)
    first.draft.start_again()
    second.draft.edit("customer", "SECRET Insurer")
    assert browser.address_of(first) == {}
    assert browser.reload(second).draft.stated["customer"] == "SECRET Insurer"
    assert browser.open(bookmark).draft.stated["customer"] == "SECRET Bank"


def test_a_link_that_came_with_prices_can_still_be_gone_back_to(browser):
    query = link_query(browser.tab_with(PRIVATE).draft, with_customer=True, with_prices=True)
    tab = browser.open(dict(parse_qsl(query)))
    assert browser.address_of(tab).keys() == {"sent", "kept"}
    assert browser.reload(tab).draft.state == tab.draft.state
    tab.draft.change({"customer": None, "training.weeks": 2})
    again = browser.reload(tab)
    assert (
        replace(again.draft.state, pins=tab.pins.all) == tab.draft.state
        and again.draft.state.as_sent.customer == "SECRET Bank"
    )


def test_an_address_of_the_first_release_opens_whole_and_is_rewritten(browser):
    sent = (RELEASED / "priced_link.txt").read_text(encoding="utf-8").strip()
    address = {
        "sent": sent,
        "deal": write_token(PRIVATE),
        "aside": write_token({"0/serving.staff": 777, "serving.gpus": 8, "workload in view": 1}),
        "pins": write_token(read_json((RELEASED / "pins.json").read_bytes(), "pins")),
    }
    tab = browser.open(address)
    rewritten = browser.address_of(tab)
    assert rewritten.keys() == {"sent", "deal", "kept"} and "rates" not in str(unpack_token(rewritten["sent"]))
    for each in (tab, browser.open(rewritten)):
        assert (each.draft.stated, each.draft.state.as_sent) == (Scenario(**PRIVATE).as_stated(), read_token(sent))
        assert (each.draft.in_view.name, each.draft.set_aside) == ("Code", {"serving.gpus": 8})
        assert 777 in each.draft.state.set_aside.values()
        assert [pin.name for pin in each.pins.all] == [pin["name"] for pin in unpack_token(address["pins"])["pins"]]


def test_a_deal_too_large_for_an_address_is_stored_whole(browser):
    noise = random.Random(0)
    parts = [{"id": f"p{n}", "name": noise.randbytes(100).hex(), "kind": "other"} for n in range(300)]
    tab = browser.open({})
    tab.draft.open(Scenario(training=PRIVATE["training"], custom_parts=parts))
    assert browser.address_of(tab).keys() == {"kept"}
    assert browser.reload(tab).draft.stated == tab.draft.stated


DAMAGE = [
    [],
    "text",
    {"deal": [1], "files": 5, "pins": 5},
    {"deal": {"training.weeks.x": 1}, "files": {"chips.json": "[5]"}, "pins": [5]},
    {"deal": {"training.chip": "h900"}, "files": {"rates.json": '[{"chip": "h900", "per_gpu_hour": 1}]'}},
    {"deal": {"customer": ["x"]}, "files": {"logo.png": "AAAA"}},
    {"sent": {"sent": 3}, "files": {"logo.png": 3}},
    {"aside": 3, "files": {"other.exe": "x"}},
]


@pytest.mark.parametrize("entry", ["", "[object Object]", write_token(PRIVATE)[:-9], *map(write_token, DAMAGE)])
def test_damaged_entries_give_one_message_and_leave_the_shared_part(entry):
    keys = [part + "0" * 12 for part in "dpu"]
    address = {"deal": write_token(Scenario(training=PRIVATE["training"]).as_stated()), "kept": "-".join(keys)}
    tab = Keeper(None, address, dict.fromkeys(keys, entry))
    assert tab.problem.endswith("has opened without any names or prices and your pins and your uploads.")
    assert tab.draft.stated["training"] == PRIVATE["training"] and not tab.draft.has_uploads
    assert (tab.address(), tab.unsaved) == (address, {})


def test_a_damaged_part_does_not_take_the_others_with_it(browser):
    tab = browser.tab_with(PRIVATE)
    tab.draft.add_uploads({"logo.png": picture()})
    address = browser.address_of(tab)
    browser[keys_in(address)[-1]] = "x"
    again = browser.open(address)
    assert again.draft.stated == tab.draft.stated and again.problem.endswith("without your uploads.")


def test_a_refusal_is_reported_for_as_long_as_it_matters(browser):
    tab = browser.tab_with(PRIVATE)
    tab.draft.add_uploads({"logo.png": picture()})
    address = tab.address()
    tab.storage_answered({keys_in(address)[-1]: "full"})
    assert "is full, so a reload would lose your uploads." in tab.problem
    tab.draft.forget_uploads()
    browser.address_of(tab)
    assert tab.problem == ""
    assert "is blocked, so the deal has opened without" in Keeper(None, address, None).problem
