"""The fit of the serving techniques, and `nodehour predict` on runs that use them."""

import csv
import io

import pytest

from nodehour.catalog.fitted import fitted_speed
from nodehour.catalog.paths import ROOT
from nodehour.evidence import serving_study
from nodehour.evidence.left_out import left_out_points, score
from nodehour.evidence.predict import predict_runs
from nodehour.evidence.refit import current_page
from nodehour.evidence.study import read_cells
from nodehour.evidence.techniques_study import STUDY
from tests.evidence.test_serving_study import COLUMNS, predicted
from tests.reference import SHARED, needs_shared

CONSTANTS = fitted_speed("serving").constants | fitted_speed("techniques").constants
POOLS = {
    **{"model": "deepseek-ai/DeepSeek-R1", "chip": "h200", "prompt_tokens": 8_000, "output_tokens": 1_000},
    **{"concurrency": 256, "disaggregated": "True", "prefill_workers": 1, "prefill_gpus": 8},
    **{"decode_workers": 8, "decode_gpus": 64},
}


@pytest.mark.parametrize("grouping", ["", "model", "chip"])
def test_throughput_meets_its_targets_with_each_kind_of_group_left_out(grouping):
    scored = score([each for each in left_out_points("techniques", grouping) if each.measure is STUDY.measures[0]])
    assert scored.answered == scored.rows and round(scored.median_error, 2) <= 0.25 and 0.7 <= scored.coverage <= 0.9


def test_a_run_with_no_technique_is_predicted_as_a_plain_one():
    for plain in serving_study.STUDY.runs[::40]:
        wanted = serving_study.predict(plain.case, fitted_speed("serving").constants)
        assert STUDY.predict(STUDY.run(plain.cells).case, CONSTANTS) == pytest.approx(wanted)


def test_the_fit_runs_the_same_model_as_the_product():
    cases = [STUDY.run(cells).case for cells in STUDY.rows[::9]]
    together = STUDY.batch(cases)(CONSTANTS)
    for column in COLUMNS:
        assert [STUDY.predict(case, CONSTANTS)[column] for case in cases] == pytest.approx(list(together[column]))


def test_the_slower_pool_sets_the_rate_and_the_other_users_wait():
    rows = predicted(POOLS, POOLS | {"concurrency": 2_560}, POOLS | {"prefill_workers": 4, "prefill_gpus": 32})
    (rate, crowded_rate, wider_rate), (wait, crowded_wait, wider_wait) = (
        [float(row[f"predicted_{column}"]) for row in rows] for column in ("output_tokens_per_s", "ttft_ms")
    )
    assert crowded_rate == pytest.approx(rate, rel=0.1) and crowded_wait > 10 * wait
    assert wider_rate > 1.3 * rate and wider_wait < wait / 3


def test_a_pool_that_is_not_whole_workers_has_a_reason():
    (row,) = predicted(POOLS | {"decode_workers": 3})
    assert "decode_gpus" in row["reason"] and not row["predicted_tpot_ms"]


def test_the_published_tables_are_current():
    assert (ROOT / "docs/accuracy.md").read_text(encoding="utf-8") == current_page(STUDY)


@needs_shared
def test_every_run_with_a_technique_ships_as_it_was_published_and_is_predicted():
    path, kept = SHARED / "measured/serving_modern.csv", ["id", "publisher", "source_url", "model", "gpus", *COLUMNS]
    spread = [row for row in read_cells(SHARED / "measured/serving_runs.csv") if row["attention_dp"] == "True"]
    theirs = spread + [row for row in read_cells(path) if row["technique"] != "plain"]
    assert [[row[name] for name in kept] for row in STUDY.rows] == [[row[name] for name in kept] for row in theirs]
    printed = {row["id"]: row for row in csv.DictReader(io.StringIO(predict_runs(path.read_bytes(), path.name)))}
    assert not any(row["reason"] for row in printed.values())
    for cells in STUDY.rows[len(spread) :: 20]:
        own = STUDY.predict(STUDY.run(cells).case, CONSTANTS)["tpot_ms"]
        assert float(printed[cells["id"]]["predicted_tpot_ms"]) == pytest.approx(own, rel=1e-5)
