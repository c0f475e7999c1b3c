"""A rate is worded with "per", as in "Tokens/s per user" and "Power per rack"."""

import re

from nodehour.catalog.paths import ROOT

RATE_WITH_AN_ARTICLE = re.compile(
    r"\b(\w+/s|GPUs|kW|[Tt]okens|[Uu]sers|[Ss]ervers|Power|Price|Rent|Cost|Memory),? an? "
    r"(user|GPU|rack|node|replica|server|machine|month)\b(?! (can|that|has)\b)|\ba GPU-hour"
)


def test_no_label_sentence_or_page_of_the_manual_words_a_rate_with_an_article():
    files = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("pages/*.py"), *ROOT.glob("nodehour/**/*.py")]
    found = {
        f"{file.name}: {match[0]}"
        for file in files
        for match in RATE_WITH_AN_ARTICLE.finditer(file.read_text(encoding="utf-8"))
    }
    assert len(files) > 100 and not found
