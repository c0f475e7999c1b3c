import json
import re

import pytest

import nodehour
from nodehour.catalog.paths import ROOT
from nodehour.evidence.left_out import left_out_points, score

FORMATS = (ROOT / "docs/formats.md").read_text(encoding="utf-8")


def block(language):
    return re.search(f"```{language}\n(.*?)```", FORMATS, re.DOTALL)[1]


def test_the_examples_run_and_every_key_of_the_export_is_described():
    exec(block("python"))
    assert all(f"`{key}`" in FORMATS for key in nodehour.size(json.loads(block("json"))).to_dict())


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
    assert row in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
