"""The manual's examples run, its links lead somewhere, and its headline figures are current."""

import json
import pkgutil
import re

import pytest

import nodehour
from nodehour.catalog.paths import ROOT
from nodehour.evidence.left_out import left_out_points, score
from nodehour.scenario.presets import PRESETS
from tests.catalog.reseller import DEAL

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = {page.name: page.read_text(encoding="utf-8") for page in PAGES}


def blocks(language):
    return [block for text in TEXT.values() for block in re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)]


@pytest.mark.parametrize("example", blocks("json"), ids=range(len(blocks("json"))))
def test_each_scenario_can_be_sized_and_falls_short_of_nothing(example):
    states = nodehour.size(json.loads(example)).states
    assert states and "insufficient" not in states.values()


@pytest.mark.parametrize("example", blocks("python"), ids=range(len(blocks("python"))))
def test_each_program_runs_and_its_assertions_hold(example):
    exec(example, {})


def test_the_python_names_can_be_imported():
    names = re.findall(r"`(nodehour\.[\w.]+)\(", TEXT["reference.md"])
    assert names and all(callable(pkgutil.resolve_name(name)) for name in names)


def test_the_catalogue_files_are_read_and_price_a_bill(tmp_path):
    for name, rows in re.findall(r"`(\w+\.csv)`\n\n```csv\n(.*?)```", TEXT["reference.md"], re.DOTALL):
        (tmp_path / name).write_text(rows, encoding="utf-8")
    assert len(list(tmp_path.iterdir())) == len(blocks("csv"))
    assert nodehour.size(DEAL, catalog=nodehour.read_catalog(tmp_path)).bom.total == 20_000 * 0.9 + 9_000


def test_every_key_of_the_export_is_described():
    export = nodehour.size({"serving": {"parameters": "8B"}, "host": {}}).to_dict()
    assert [key for key in export if f"`{key}`" not in TEXT["reference.md"]] == []


@pytest.mark.parametrize("name", PRESETS)
def test_the_presets_lengths_are_those_in_force(name):
    assert f"| `{name}` | {PRESETS[name].prompt_tokens:,} | {PRESETS[name].output_tokens:,} |" in TEXT["method.md"]


@pytest.mark.parametrize(
    ("study", "column", "kind"),
    [
        ("serving", "output_tokens_per_s", None),
        ("serving", "tpot_ms", None),
        ("serving", "ttft_ms", None),
        ("training", None, "dense"),
        ("training", None, "experts"),
    ],
)
def test_the_readmes_headline_errors_are_current(study, column, kind):
    scored = score([point for point in left_out_points(study) if column == point.measure.column or kind == point.kind])
    shares = " | ".join(f"{share:.0%}" for share in (scored.median_error, scored.p90_error, scored.coverage))
    row = f"| {scored.rows:,} | {scored.publishers} | {shares} |"
    assert row in TEXT["README.md"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXT[page.name]):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in TEXT["README.md"]] == []


def test_the_files_that_the_manual_names_exist():
    named = {path for text in TEXT.values() for path in re.findall(r"`(\w+/[\w/]+\.(?:py|js|csv|json))`", text)}
    assert named
    assert [path for path in named if not ((ROOT / path).exists() or (ROOT / "nodehour" / path).exists())] == []


def test_the_pages_that_the_code_names_exist():
    sources = [path for folder in ("nodehour", "benchmarks", "tools") for path in (ROOT / folder).rglob("*.py")]
    named = {page for path in sources for page in re.findall(r"docs/([\w-]+\.md)", path.read_text(encoding="utf-8"))}
    assert named and named <= TEXT.keys()
