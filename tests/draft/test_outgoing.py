"""No supplier, list price or discount can be read from a buyer's copy, in any format."""

import io
import json
import zipfile
from random import Random

import pypdf
import pytest
import typst

from nodehour import InputError, Scenario, size
from nodehour.catalog import builtin_catalog
from nodehour.catalog.own_files import with_files
from nodehour.cli.arguments import FORMATS
from nodehour.cli.commands import run, size_file
from nodehour.draft.address import link_query
from nodehour.draft.editing import Draft
from nodehour.draft.outgoing import outgoing
from nodehour.explore.comparison import Column
from nodehour.export import fonts
from nodehour.export.json_summary import scenario_json
from nodehour.export.proposal import charts
from nodehour.scenario.stored import read_file, unpack_token
from nodehour.ui.deal.compare import _outgoing_csv
from tests.deals_at_random import deal_at_random
from tests.draft.deals import PRIVATE
from tests.host.deals import SMALL

FILES = {
    "rates.csv": b"chip,per_gpu_hour,provider,region,instance\nL40S,1.85,SupplierCo,SupplierTown,SupplierBox\n",
    "prices.csv": b"item,unit_price,discount\n4X67A90669,8642,31.7%\n",
}
DEAL = {
    "training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6},
    "serving": {**SMALL, "chip": "l40s"},
    "host": {
        "server": "sr675-v3",
        "training": {"server": "dgx-h100"},
        "discount": 0.237,
        "overrides": [
            {"row": "training/server/dgx-h100/h100-sxm", "unit_price": 314_159, "discount": 0.327},
            {"row": "serving/server/gone", "unit_price": 271_828},
        ],
        "extra_rows": [{"description": "Rails", "quantity": 700, "unit_price": 975.31}],
    },
    "pricing": {
        "rates": [{"chip": "h100-sxm", "per_gpu_hour": 2.5, "provider": "SupplierInc"}],
        "purchases": [{"chip": chip, "per_gpu": 30_000, "source": "SupplierQuote"} for chip in ("h100-sxm", "l40s")],
    },
}
LISTED = ("314,159", "314159", "271828", "8,642", "8642", "975.31")
MARKERS = ("SupplierCo", "SupplierTown", "SupplierBox", "SupplierInc", "SupplierQuote", *LISTED)
DISCOUNTS = ("32.7%", "31.7%", "23.7%", "0.327", "0.317", "0.237")
WITHOUT_PRICES = ("kubernetes", "compliance-csv")


def leaks(text):
    # As whole figures, since a long fraction may hold any digits.
    words = {word.strip(".,").removesuffix(".00").removesuffix(".0") for word in _words(text)}
    return words & {*MARKERS, *DISCOUNTS}


def _words(text):
    spaced = "".join(sign if sign.isalnum() or sign in ".,%" else " " for sign in text)
    return [*spaced.split(), *spaced.replace(",", " ").split()]


def text_in(content):
    if content.startswith(b"%PDF"):
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages)
    if content.startswith(b"PK"):
        book = zipfile.ZipFile(io.BytesIO(content))
        return "\n".join(book.read(name).decode(errors="replace") for name in book.namelist())
    return content.decode()


@pytest.fixture
def draft():
    draft = Draft(with_files(builtin_catalog(), FILES))
    draft.open(Scenario(**DEAL))
    return draft


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_net_unless_the_seller_asks(format, tmp_path, monkeypatch):
    own = typst.Fonts(include_system_fonts=False)
    monkeypatch.setattr(fonts, "installed_fonts", lambda: own)
    monkeypatch.setattr(charts, "drawn_charts", lambda *_: None)  # they take seconds, and come from the same summary
    (folder := tmp_path / "catalogue").mkdir()
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    uses = [DEAL["serving"] | {"name": name} for name in ("Chat", "Mail")]
    (deal := tmp_path / "deal.json").write_text(
        json.dumps(DEAL | {"serving": uses} if "compliance" in format else DEAL)
    )

    def written(*options):
        given = ["size", deal, "--catalog", folder, "--format", format, "-o", tmp_path / "out", *options]
        monkeypatch.setattr("sys.argv", ["nodehour", *map(str, given)])
        with pytest.raises(SystemExit, match="0"):
            run()
        return text_in((tmp_path / "out").read_bytes())

    assert not leaks(written())
    assert bool(leaks(written("--sellers-terms"))) == (format not in WITHOUT_PRICES)


def test_a_link_with_prices_is_net_and_gives_the_same_money_here_and_elsewhere(draft):
    link, whole = unpack_token(link_query(draft, with_prices=True).removeprefix("sent=")), draft.whole()
    assert not leaks(json.dumps(link))
    for catalog in (None, draft.base_catalog):
        opened = size(link, catalog=catalog)
        assert [(row.id, row.total) for row in opened.bom.rows] == [(row.id, row.total) for row in whole.bom.rows]
        assert opened.sheets["deal"].results == whole.sheets["deal"].results
    # 700 × 975.31 × 0.763, which a net price cut to the cent would miss by 1.07.
    assert opened.bom.rows[-1].total == 520_913.07


def test_a_pages_summary_and_a_comparison_are_net(draft):
    for section in ("training", "serving", "host", "deal"):
        assert leaks(str(draft.summary(section).to_dict()))
        assert not leaks(str(draft.outgoing(draft.summary(section)).to_dict()))
    columns = [Column.of("Now", draft.whole(), draft.base_catalog)]
    assert not leaks(_outgoing_csv(columns, draft.outgoing, draft.base_catalog).decode())
    draft.shows_sellers_terms = True
    assert {"SupplierCo", "32.7%"} <= leaks(_outgoing_csv(columns, draft.outgoing, draft.base_catalog).decode())
    draft.start_again()
    assert not draft.shows_sellers_terms


def test_the_sellers_saved_scenario_loses_nothing(draft):
    draft.outgoing(draft.whole())
    saved = read_file(scenario_json(draft.whole()))
    assert saved.host == Scenario(**DEAL).host and size(saved).bom == draft.whole().bom
    assert [rate.provider for rate in (*saved.pricing.rates, *saved.pricing.card_rates)] == [
        "SupplierInc",
        "SupplierCo",
    ]


@pytest.mark.parametrize("seed", range(8))
def test_any_priced_bill_opens_from_the_buyers_copy_with_the_same_totals(seed):
    draw, deal = Random(seed), deal_at_random(seed)
    host = {**deal.get("host", {}), "discount": 0.075}
    try:
        rows = size({**deal, "host": host}).bom.rows
    except InputError:
        return
    changes = (
        {},
        {"discount": 0.333},
        {"unit_price": 1_234.57},
        {"unit_price": 99.99, "discount": 0.125},
        {"code": "X"},
    )
    overrides = [{"row": row.id, **draw.choice(changes)} for row in rows]
    whole = size({**deal, "host": {**host, "overrides": overrides}})
    copy = outgoing(whole, builtin_catalog())
    assert size(copy.scenario).bom == copy.bom and copy.bom.total == whole.bom.total


def test_a_buyers_json_holds_no_more_of_a_config_than_a_link(tmp_path):
    workloads = {"serving": PRIVATE["serving"], "training": {"config": PRIVATE["serving"][0]["config"], "tokens": 1e9}}
    (scenario := tmp_path / "deal.json").write_text(json.dumps(workloads))
    size_file(
        scenario,
        "json",
        output := tmp_path / "out.json",
        builtin_catalog(),
        with_sellers_terms=False,
        with_working=True,
    )
    assert "SECRET" not in output.read_text()
    assert json.loads(output.read_text())["answers"]["serving"]["gpus"] == size(workloads).sheets["serving"].gpus


def test_a_configs_folder_does_not_name_the_model_and_its_measurement_still_counts():
    sheet = size({"serving": PRIVATE["serving"][0]}).sheets["serving"]
    assert sheet.lines["serving.model"].value == "your 8.03B model"
    assert "Speeds follow your measurement" in " ".join(sheet.comparisons)


@pytest.mark.parametrize(("folder", "shown"), [("/mnt/SECRET/a", "your 8.03B model"), ("/SECRET/b", "another model")])
def test_a_measurements_folder_is_not_printed(folder, shown):
    serving = PRIVATE["serving"][0]
    config, measured = serving["config"] | {"_name_or_path": "/mnt/SECRET/a"}, serving["measured"] | {"model": folder}
    export = size({"serving": serving | {"config": config, "measured": measured}}).to_dict()
    assert export["lines"]["serving.measured.model"]["value"] == shown
    assert "/SECRET/" not in json.dumps([export["lines"], export["findings"], export["questions"]])
