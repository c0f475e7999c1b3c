from statistics import median

import pytest

from nodehour.catalog.fitted import runtime_memory
from nodehour.catalog.paths import ROOT
from nodehour.evidence.vllm_memory import fit, report, score, usable_logs

LOGS = usable_logs()


def test_the_shipped_constants_are_what_the_logs_give():
    assert fit(LOGS).model_dump() == pytest.approx(runtime_memory().model_dump())


def test_memory_matches_the_logs_and_the_budget_never_promises_more():
    errors = score(LOGS)
    assert median(map(abs, errors.weights)) < 0.02
    assert median(map(abs, errors.kv_model_left_out)) < 0.03
    assert max(errors.kv_budget) <= 0


def test_the_docs_hold_todays_figures():
    assert report() in (ROOT / "docs/accuracy.md").read_text(encoding="utf-8")
