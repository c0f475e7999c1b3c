"""The pages, the CSV, the JSON and the PDF of one deal, each read back as a user gets it, say the same."""

import csv
import html
import io
import json
import re
from dataclasses import dataclass, replace
from datetime import date, datetime

import pypdf
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nodehour.catalog.letterhead import Letterhead
from nodehour.export.csv_summary import summary_csv
from nodehour.export.json_summary import summary_json
from nodehour.export.pdf import proposal_pdf
from tests import strategies
from tests.ui.driving import expand, figures, open_page, run, widget

PAGES = ("training", "serving", "host")
WORKING = "The working of every line"
SCALES = {"k": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "%": 0.01, " MB": 1e-3, " Mb/s": 1e-3}
SCALES |= {f" {prefix}FLOPs": 1e9 * 1e3**power for power, prefix in enumerate("GTPEZ")}
HOURS = {" minute": 1 / 60, " hour": 1, " day": 24, " year": 8_760}


@dataclass(frozen=True)
class Page:
    answer: str
    state: str
    figures: dict
    working: list  # of (label, value as shown)


@dataclass(frozen=True)
class Surfaces:
    json: dict
    csv: list
    pdf: str
    pages: dict
    keys: dict  # of the lines that belong on each page


def squeezed(text):
    """Without spaces, or the letters that the PDF draws as boxes where no font for them is installed."""
    return re.sub(r"[\s\x00\u2e80-\uffff]", "", text)


def read_page(app):
    markup = " ".join(element.value for element in app.html)

    def found(pattern):
        return [tuple(map(html.unescape, match.groups())) for match in re.finditer(pattern, markup)]

    table = r'<th scope="row">([^<]*)</th><td data-column="Value">([^<]*)</td><td data-column="Basis">'
    ((answer,),) = found(r'<h2 class="nh-answer">([^<]*)</h2>')
    (state,), *_ = found(r'class="nh-findings"><p><span class="nh-badge[^"]*">(\w+)<')
    shown = {label: figure.partition(" <small>")[0] for label, figure in figures(app).items()}
    return Page(answer, state.lower(), shown, found(table))


def surfaces_of(scenario):
    pages = {}
    for name in filter(scenario.__contains__, PAGES):
        app = expand(open_page(name, scenario), WORKING)
        assert app.session_state.draft.link_problem is None
        pages[name] = read_page(app)
        further = scenario[name][1:] if isinstance(scenario[name], list) else []
        for serving in further:
            run(widget(app.selectbox, "Workload").set_value(serving["name"]))
            pages[f"{serving['name']}/serving"] = read_page(expand(app, WORKING))
    whole = app.session_state.draft.whole()  # what the Export menu writes
    if "deal" in whole.sheets:
        pages["deal"] = read_page(expand(open_page("deal", scenario), WORKING))
    sheets = pypdf.PdfReader(io.BytesIO(proposal_pdf(whole, Letterhead()))).pages
    written = csv.DictReader(io.StringIO(summary_csv(whole).decode("utf-8-sig")))
    rows = [{column: cell.removeprefix("'") for column, cell in row.items()} for row in written]
    text = squeezed("".join(sheet.extract_text() for sheet in sheets))
    return Surfaces(
        json.loads(summary_json(whole)), rows, text, pages, {name: list(whole.sheets[name].lines) for name in pages}
    )


def says(shown, line, digits):
    """Whether printed text is the line's value to so many digits. It is read here without the product's own code."""
    value = line["value"]
    if isinstance(value, str):
        is_date = line["unit"] == "date"
        return datetime.strptime(shown, "%d %b %Y").date() == date.fromisoformat(value) if is_date else shown == value
    if shown.startswith("under"):
        return value < {"under 0.01%": 1e-4, "under a minute": 1 / 60}[shown.partition(" (")[0]]
    number, rest = re.fullmatch(r"[^\d-]*(-?[\d,.]+(?:e-?\d+)?)(.*)", shown).groups()
    scales = SCALES | (HOURS if line["unit"] == "h" else {})
    scale = next((scale for word, scale in scales.items() if rest.startswith(word)), 1)
    scale *= next((hours for word, hours in HOURS.items() if line["unit"] == "h" and rest[1:].startswith(word)), 1)
    scale = 1 if rest.startswith(f" {line['unit']}") and line["unit"] else scale
    close = pytest.approx(value, rel=0.51 * 10 ** (1 - digits), abs=0)
    return float(number.replace(",", "")) * scale == close


def check(seen):
    rows = {row["Key"]: row for row in seen.csv if row["Key"]}
    states = check_answers(seen)
    check_lines(seen, rows)
    for name, page in seen.pages.items():
        assert page.answer == seen.json["answers"][name]["text"], "sentence"
        if name in states:
            assert page.state == states[name], "state"
            assert squeezed(page.answer + page.state.capitalize()) in seen.pdf, "state"
        check_working(seen, name, rows)
        check_headline(seen, name)


def check_answers(seen):
    """Gives each sheet's state."""
    answers = seen.json["answers"]

    def said(item):
        return [row["Shown as"] for row in seen.csv if row["Item"] == item and not row["Key"]]

    states = dict(zip([name for name in answers if name.endswith(PAGES)], said("State"), strict=True))
    assert sorted(said("Answer")) == sorted(answer["text"] for answer in answers.values()), "sentence"
    for name, answer in answers.items():
        assert squeezed(answer["text"]) in seen.pdf, "sentence"
        # Where nothing works, the sentence may give the cause in place of a count.
        if answer["gpus"] and name.endswith(("training", "serving")) and states[name] != "insufficient":
            assert re.search(rf"(?<![\d,.]){answer['gpus']:,}(?!\d|[,.]\d)", answer["text"]), "GPU count"
    for part, state in seen.json["states"].items():
        own = [each for name, each in states.items() if name.endswith(part)]
        assert state == max(own, key=("feasible", "conditional", "insufficient").index), "state"
    return states


def check_lines(seen, rows):
    assert rows.keys() == seen.json["lines"].keys(), "lines"
    for key, line in seen.json["lines"].items():
        row = rows[key]
        for name in ("value", "low", "high"):
            cell, exact = row[name.capitalize()], line[name]
            if isinstance(exact, int | float):
                assert float(cell) == pytest.approx(exact, rel=1e-14, abs=0), "line value"
            else:
                assert cell == (exact or ""), "line value"
        assert row["Item"] == line["label"] and says(row["Shown as"], line, 3), "line value"
        value = row["Shown as"] if line["low"] is None else row["Shown as"].partition(" (")[0]
        assert squeezed(line["label"] + value) in seen.pdf, "line value"


def check_working(seen, name, rows):
    working = seen.pages[name].working
    in_csv = [(rows[key]["Item"], rows[key]["Shown as"]) for key in seen.keys[name]]
    if name == "deal":  # its page gathers each workload's cost too, under the workload's name
        anywhere = {(row["Item"].rpartition(": ")[2], row["Shown as"]) for row in rows.values()}
        assert set(in_csv) <= set(working), "line value"
        assert {(label.rpartition(": ")[2], shown) for label, shown in working} <= anywhere, "line value"
    else:
        assert sorted(working) == sorted(in_csv), "line value"


def check_headline(seen, name):
    shown, lines, gpus = seen.pages[name].figures, seen.json["lines"], seen.json["answers"][name]["gpus"]
    own = [lines[key] for key in seen.keys[name]]
    for label, figure in shown.items():
        candidates = lines.values() if name == "deal" else own  # a lone workload lends figures to the deal's page
        assert any(says(figure, line, 2) for line in candidates if line["label"] == label), "headline"
    if count := name != "host" and (shown.get("GPUs") or shown.get("GPUs in all")):
        assert count == f"{gpus:,}" or gpus >= 1e8, "GPU count"  # more than that is shown as 123M
    labels = {line["label"] for line in own}
    in_a_row = (re.escape(squeezed(label + figure)) for label, figure in shown.items() if label in labels)
    assert re.search(".{0,40}".join(in_a_row), seen.pdf), "headline"


prices = strategies.spread(0.05, 500).map(
    lambda rate: {"rates": [{"chip": chip, "per_gpu_hour": rate} for chip in strategies.CATALOG.chips]}
)
extras = {"host": strategies.hosts, "pricing": prices}


def few(examples):
    """An example costs about three seconds, so a failing one is reported as it was found."""
    return settings(max_examples=examples * max(1, settings().max_examples // 500), phases=[Phase.generate])


@few(4)
@given(
    st.fixed_dictionaries({"training": strategies.trainings}, optional=extras)
    | st.fixed_dictionaries({"serving": strategies.servings}, optional=extras)
)
def test_one_workload(scenario):
    check(surfaces_of(scenario))


@few(2)
@given(strategies.serving_lists(), strategies.hosts, prices, st.booleans())
def test_several_workloads(servings, host, pricing, share):
    check(surfaces_of({"serving": servings, "host": host, "pricing": pricing, "share_machines": share}))


@pytest.fixture(scope="module")
def worked():
    """24 H100s finish in 33 days; the run needs 18,895 GPU-hours."""
    seen = surfaces_of({"training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6}})
    check(seen)
    return seen


@pytest.mark.parametrize(
    ("surface", "right", "wrong", "complaint"),
    [
        *((surface, "finish in 33", "finish in 38", "sentence") for surface in ("json", "csv", "pdf", "pages")),
        ("json", '"gpus": 24', '"gpus": 32', "GPU count"),
        *((surface, "18,895", "18,985", "line value") for surface in ("csv", "pdf", "pages")),
        *((surface, "18895.", "18985.", "line value") for surface in ("json", "csv")),
        *((surface, "conditional", "feasible", "state") for surface in ("json", "csv", "pages")),
        ("pdf", "Conditional", "Feasible", "state"),
        ("pages", '"GPUs": "24"', '"GPUs": "32"', "headline"),
        ("pdf", "GPUs24GPU-hours", "GPUs32GPU-hours", "headline"),
    ],
)
def test_one_wrong_surface_is_noticed(worked, surface, right, wrong, complaint):
    def changed(content):
        return json.loads(json.dumps(content).replace(right, wrong))

    if surface == "pages":
        pages = {name: changed(vars(page)) for name, page in worked.pages.items()}
        content = {name: Page(**page | {"working": list(map(tuple, page["working"]))}) for name, page in pages.items()}
    else:
        content = (
            worked.pdf.replace(squeezed(right), squeezed(wrong))
            if surface == "pdf"
            else changed(getattr(worked, surface))
        )
    with pytest.raises(AssertionError, match=f"^{complaint}"):
        check(replace(worked, **{surface: content}))
