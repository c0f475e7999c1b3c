"""A draft's machines, bill and uploads."""

import pytest

import nodehour
from nodehour.draft.bom_edits import edit_rows
from nodehour.draft.editing import Draft
from nodehour.scenario.stored import read_token, write_token
from tests.catalog.reseller import DEAL, FILES
from tests.host.deals import SMALL, cluster, row_of


def deal_of(scenario):
    draft = Draft()
    draft.open(nodehour.Scenario(**scenario))
    return draft


def test_each_workload_keeps_its_own_machines_as_the_other_comes_and_goes():
    draft = deal_of(cluster(3, server="dgx-h100", pue=1.2))
    draft.change({"serving.users": 50})
    draft.change({"host.server": "dgx-h200"})
    assert draft.stated["host"] == {"server": "dgx-h200", "training": {"server": "dgx-h100"}, "pue": 1.2}
    draft.remove("serving")
    assert [row.item for row in draft.whole().bom.rows if row.kind == "server"] == ["dgx-h100"]
    draft.remove("training")
    assert "host" not in draft.stated


def test_edited_cells_survive_resizing_and_a_link():
    draft = deal_of({"serving": SMALL, "host": {"server": "sr675-v3", "extra_rows": [{"description": "Rails"}]}})
    gpu, own = (row_of(draft.whole(), kind) for kind in ("gpu", "own"))
    edit_rows(draft, draft.stated["host"], [(gpu, "unit_price", 100), (gpu, "discount", 10), (own, "unit_price", 5)])
    draft.change({"serving.replicas": 30})
    assert nodehour.size(read_token(write_token(draft.stated))).bom.total == 30 * 90 + 5
    edit_rows(
        draft, draft.stated["host"], [(gpu, "unit_price", None), (gpu, "discount", None), (own, "description", "")]
    )
    assert draft.stated["host"] == {"server": "sr675-v3"}


def test_uploads_stay_in_their_own_deal_and_win_over_rows_that_it_carried():
    mine = Draft()
    mine.add_uploads(FILES)
    mine.open(nodehour.Scenario(**DEAL))
    assert "z9" not in Draft().catalog.chips
    reloaded = deal_of(mine.portable())
    assert reloaded.whole().bom == mine.whole().bom
    reloaded.add_uploads({**FILES, "prices.csv": b"item,unit_price\nzcard,1\n"})
    assert row_of(reloaded.whole(), "gpu").total == 1
    with pytest.raises(nodehour.InputError):
        mine.add_uploads({"prices.csv": b"item,unit_price\nzcard,1\nnothing,2"})
    assert row_of(mine.whole(), "gpu").total == 9_000
    mine.forget_uploads()
    assert ("z1" in mine.catalog.chips, mine.whole().bom.total) == (False, None)
