"""A reseller's files in the catalogue, their logo, and the scenarios that carry their rows."""

import io
import json

import pytest
from PIL import Image

import nodehour
from nodehour import InputError
from nodehour.catalog import builtin_catalog
from nodehour.catalog.letterhead import read_logo
from nodehour.catalog.own_files import with_files
from nodehour.catalog.paths import DATA
from nodehour.draft.shareable import shareable
from nodehour.export.portable import portable, portable_without_sizing
from tests.catalog.reseller import DEAL, FILES, folder_of, picture
from tests.host.deals import SERVING, row_of

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 10">{}<rect width="40" height="10" fill="red"/></svg>'


def test_a_folder_is_added_to_the_catalogue_and_leaves_it_as_it_was(tmp_path):
    catalog = nodehour.read_catalog(folder_of(tmp_path))
    summary = nodehour.size(DEAL, catalog=catalog)
    assert [row_of(summary, kind).code for kind in ("server", "gpu", "dimm")] == ["ZB-4", "ZC-9", "ZD-16"]
    assert row_of(summary, "server").code_status == "not verified"
    assert summary.bom.total == 18_000 + 9_000
    assert (catalog.letterhead.name, "dgx-h100" in catalog.servers) == ("Northrack", True)
    assert nodehour.size({**DEAL, "host": {"currency": "eur"}}, catalog=catalog).bom.total is None
    with pytest.raises(InputError, match="not a known chip"):
        nodehour.size(DEAL)


@pytest.mark.parametrize("name", ["chips.csv", "parts.csv", "servers.csv"])
def test_a_copy_of_a_built_in_file_is_accepted(name):
    kind = name.removesuffix(".csv")
    added = with_files(builtin_catalog(), {name: (DATA / name).read_bytes()})
    assert getattr(added, kind).keys() == getattr(builtin_catalog(), kind).keys()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("servers.csv", "id,name,chips,max_gpus\na,A,h200,8\nb,B,h2000,8", "row 3, column chips: .*Did you mean h200"),
        ("servers.csv", "id,name,chips,max_gpus\na,A,h200,0", "row 2, column max_gpus: got '0'; accepted: a whole"),
        ("servers.csv", "id,name,chips,max_gpus\na,A,h200,8\nA,B,h200,8", "row 3, column id: .*row 2"),
        ("servers.csv", "id,name,chips,max_gpus,power_kww\na,A,h200,8,9", "column power_kww: .*power_kw"),
        ("servers.csv", "id,name,chips,max_gpus,verified\na,A,h200,8,yes", "row 2, column link: "),
        ("parts.csv", "id,name,kind\na,A,dimm", "row 2, column size: missing"),
        ("parts.csv", "id,name,kind\na,A,widget", "row 2, column kind: got 'widget'; accepted: one of gpu"),
        ("prices.csv", "item,unit_price\ndgx-h10,5", "row 2, column item: .*Did you mean dgx"),
        ("prices.csv", "item,unit_price\ndgx-h100,-5", "row 2, column unit_price: got '-5'"),
        ("prices.csv", "item,unit_price,discount\ndgx-h100,5,40", "row 2, column discount: got '40'; .*40%"),
        ("prices.csv", "item,unit_price\n", "no rows"),
        ("stock.csv", "item,unit_price\ndgx-h100,5", "does not say what it holds"),
    ],
)
def test_a_bad_row_is_reported_with_its_place(name, content, message):
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        with_files(builtin_catalog(), {name: content.encode()})


def test_a_folder_that_is_missing_or_empty_is_refused(tmp_path):
    for folder in (tmp_path, tmp_path / "nowhere"):
        with pytest.raises(InputError, match=r"^catalog: "):
            nodehour.read_catalog(folder)


@pytest.mark.parametrize("name", [{}, {"reseller.txt": b"Northrack"}])
def test_chips_and_a_name_are_carried_without_sizing_as_they_are_with_it(name):
    catalog = with_files(builtin_catalog(), {"chips.csv": FILES["chips.csv"], **name})
    for deal in (DEAL, {"serving": SERVING}, {"customer": "Nobody yet"}):
        summary = nodehour.size(deal, catalog=catalog)
        assert portable_without_sizing(summary.scenario, catalog) == portable(summary, catalog).scenario
    assert portable_without_sizing(DEAL, with_files(builtin_catalog(), FILES)) is None


def test_a_scenario_carries_the_rows_that_it_uses_and_no_others():
    catalog = with_files(builtin_catalog(), FILES)
    here = portable(nodehour.size(DEAL, catalog=catalog), catalog)
    elsewhere = nodehour.size(here.scenario)
    assert (elsewhere.bom, elsewhere.lines) == (here.bom, here.lines)
    assert here.scenario["custom_chips"][0]["fp8_tflops"] == 1_800
    assert "Unused" not in json.dumps(here.scenario) and "777" not in json.dumps(here.scenario)
    assert nodehour.size(shareable(here.scenario)).bom.total is None


def test_a_built_in_server_that_a_reseller_ruled_out_stays_out():
    deal = {"serving": SERVING, "host": {}}
    usual = row_of(nodehour.size(deal), "server").item
    catalog = with_files(builtin_catalog(), {"servers.csv": f"id,name,chips,max_gpus\n{usual},X,l4,2".encode()})
    here = portable(nodehour.size(deal, catalog=catalog), catalog)
    assert row_of(nodehour.size(here.scenario), "server").item == row_of(here, "server").item != usual


@pytest.mark.parametrize("content", [picture("JPEG", (4_000, 1_000)), SVG.format("").encode()], ids=["jpeg", "svg"])
def test_a_logo_is_redrawn_as_a_small_png(content):
    logo = Image.open(io.BytesIO(read_logo(content, "logo")))
    assert (logo.format, logo.size) == ("PNG", (900, 225))


def test_an_svg_logo_reads_no_file(tmp_path):
    (other := tmp_path / "other.png").write_bytes(picture())
    for inner in (f'<image href="{other}"/>', f"<style>@import '{other}';</style>", f'<g fill="url({other})"/>'):
        with pytest.raises(InputError, match="refers to another file"):
            read_logo(SVG.format(inner).encode(), "logo.svg")
    with pytest.raises(InputError, match="without entities"):
        read_logo(f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{other.as_uri()}">]>{SVG.format("&e;")}'.encode(), "logo.svg")


@pytest.mark.parametrize("content", [b"", b"<html/>", picture()[:60], picture("GIF"), b"x" * 2_000_001], ids=range(5))
def test_what_is_no_logo_is_refused(content):
    with pytest.raises(InputError, match=r"^logo\.png: "):
        read_logo(content, "logo.png")


@pytest.mark.parametrize(
    ("bad", "ending"),
    [((3,), "fraction"), ((3, 5, 6), "fault: 5, 6"), (range(2, 30), "fault: 3, 4, 5, 6, 7, 8, 9 and more")],
)
def test_the_first_bad_row_is_explained_and_the_next_are_named(bad, ending):
    rows = (f'c{row},C{row},"{"1,500" if row in bad else 96}",4,900' for row in range(2, 30))
    content = "\n".join(["id,name,memory_gb,bandwidth_tb_s,bf16_tflops", *rows]).encode()
    with pytest.raises(InputError) as refused:
        with_files(builtin_catalog(), {"chips.csv": content})
    assert refused.value.field == f"chips.csv, row {bad[0]}, column memory_gb"
    assert refused.value.problem.endswith(ending)
