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
    shown = {label: figure.partition(" :small[")[0] for label, figure in figures(app).items()}
    return Page(answer, state.lower(), shown, found(table))


def surfaces_of(scenario):
    pages = {}
    for name in filter(scenario.__contains__, PAGES):
        app = expand(open_page(name, scenario), WORKING)
        assert app.session_state.deal.link_problem is None
        pages[name] = read_page(app)
        further = scenario[name][1:] if isinstance(scenario[name], list) else []
        for index, serving in enumerate(further, 1):
            run(widget(app.selectbox, "Workload").set_value(index))
            pages[f"{serving['name']}/serving"] = read_page(expand(app, WORKING))
    whole = app.session_state.deal.whole()  # what the Export menu writes
    sheets = pypdf.PdfReader(io.BytesIO(proposal_pdf(whole, Letterhead()))).pages
    rows = list(csv.DictReader(io.StringIO(summary_csv(whole).decode("utf-8-sig"))))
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
    return float(number.replace(",", "")) * scale == pytest.approx(value, rel=0.51 * 10 ** (1 - digits), abs=0)


def check(seen):
    answers, lines = seen.json["answers"], seen.json["lines"]

    def said(item):
        return [row["Shown as"].removeprefix("'") for row in seen.csv if row["Item"] == item and not row["Key"]]

    states = dict(zip([name for name in answers if name.endswith(PAGES)], said("State"), strict=True))
    assert sorted(said("Answer")) == sorted(answer["text"] for answer in answers.values()), "sentence"
    for name, answer in answers.items():
        sentence = answer["text"]
        assert squeezed(sentence) in seen.pdf, "sentence"
        # Where nothing works, the sentence may give the cause in place of a count.
        if answer["gpus"] and name.endswith(("training", "serving")) and states[name] != "insufficient":
            assert re.search(rf"(?<![\d,.]){answer['gpus']:,}(?![\d]|[,.]\d)", sentence), "GPU count"
    for part, state in seen.json["states"].items():
        own = [each for name, each in states.items() if name.endswith(part)]
        assert state == max(own, key=("feasible", "conditional", "insufficient").index), "state"

    rows = {row["Key"].removeprefix("'"): row for row in seen.csv if row["Key"]}
    assert rows.keys() == lines.keys(), "lines"
    for key, line in lines.items():
        row = {column: cell.removeprefix("'") for column, cell in rows[key].items()}
        for name in ("value", "low", "high"):
            cell, exact = row[name.capitalize()], line[name]
            assert (
                cell == (exact or "")
                if not isinstance(exact, int | float)
                else float(cell) == pytest.approx(exact, rel=1e-14, abs=0)
            ), "line value"
        assert row["Item"] == line["label"] and says(row["Shown as"], line, 3), "line value"
        value = row["Shown as"] if line["low"] is None else row["Shown as"].partition(" (")[0]
        assert squeezed(line["label"] + value) in seen.pdf, "line value"

    for name, page in seen.pages.items():
        assert page.answer == answers[name]["text"], "sentence"
        assert page.state == states[name], "state"
        assert squeezed(page.answer + page.state.capitalize()) in seen.pdf, "state"
        own = seen.keys[name]
        in_csv = [(lines[key]["label"], rows[key]["Shown as"].removeprefix("'")) for key in own]
        assert sorted(page.working) == sorted(in_csv), "line value"
        for label, figure in page.figures.items():
            assert any(says(figure, lines[key], 2) for key in own if lines[key]["label"] == label), "headline"
        if name != "host" and "GPUs" in page.figures:
            assert page.figures["GPUs"] == f"{answers[name]['gpus']:,}" or answers[name]["gpus"] >= 1e8, "GPU count"
        if page.figures:
            assert re.search(".{0,40}".join(re.escape(squeezed(a + b)) for a, b in page.figures.items()), seen.pdf), (
                "headline"
            )


def few(examples):
    """An example costs about three seconds, so a failing one is reported as it was found."""
    return settings(max_examples=examples * max(1, settings().max_examples // 500), phases=[Phase.generate])


@few(5)
@given(
    st.fixed_dictionaries({"training": strategies.trainings}, optional={"host": strategies.hosts})
    | st.fixed_dictionaries({"serving": strategies.servings}, optional={"host": strategies.hosts})
)
def test_one_workload(scenario):
    check(surfaces_of(scenario))


@few(2)
@given(strategies.serving_lists(), strategies.hosts, st.booleans())
def test_several_workloads(servings, host, share):
    check(surfaces_of({"serving": servings, "host": host, "share_machines": share}))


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
        *((surface, "feasible", "conditional", "state") for surface in ("json", "csv", "pages")),
        ("pdf", "Feasible", "Conditional", "state"),
        ("pages", '"GPUs": "24"', '"GPUs": "32"', "headline"),
        ("pdf", "term.GPUs24", "term.GPUs32", "headline"),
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
