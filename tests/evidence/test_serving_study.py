import csv
import io
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodehour import InputError
from nodehour.catalog import builtin_catalog
from nodehour.catalog.fitted import fitted_speed
from nodehour.catalog.paths import DATA, ROOT
from nodehour.evidence import carrying
from nodehour.evidence.left_out import left_out_points, peer_score, score
from nodehour.evidence.predict import predict_runs
from nodehour.evidence.refit import current_page
from nodehour.evidence.serving_study import STUDY
from nodehour.evidence.study import read_cells
from nodehour.serving.replica.runs import PublisherCounts, nearest_runs
from nodehour.serving.replica.timing import SpeedConstants, TimedReplica
from nodehour.serving.replica.work import work_for
from tests.reference import SHARED, needs_shared
from tests.strategies import counts

COLUMNS = [measure.column for measure in STUDY.measures]
RUN = {
    "model": "meta-llama/Llama-3.1-8B-Instruct",
    "chip": "h100-sxm",
    "prompt_tokens": 1000,
    "output_tokens": 500,
    "concurrency": 8,
}


def predicted(*rows):
    file = io.StringIO()
    writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return list(csv.DictReader(io.StringIO(predict_runs(file.getvalue().encode(), "runs.csv"))))


def rate(**changes):
    return float(predicted(RUN | changes)[0]["predicted_output_tokens_per_s"])


@pytest.mark.parametrize(
    ("column", "median", "p90"), [("output_tokens_per_s", 0.15, 0.5), ("tpot_ms", 0.12, 0.4), ("ttft_ms", 0.4, 0.85)]
)
def test_left_out_errors_meet_the_projects_targets_and_beat_the_peer(column, median, p90):
    points = [point for point in left_out_points("serving") if point.measure.column == column]
    own = score(points)
    assert own.answered == own.rows == sum(bool(row[column]) for row in STUDY.rows)
    by_row = [abs(point.error) for point in points]
    assert np.median(by_row) <= median and np.quantile(by_row, 0.9) <= p90
    assert 0.75 <= own.coverage <= 0.9
    shared = [point for point in points if point.peers]
    assert score(shared).median_error < peer_score(shared, "aiconfigurator").median_error


@needs_shared
def test_every_plain_run_ships_as_it_was_published():
    theirs = [row for name in ("runs", "modern") for row in read_cells(SHARED / f"measured/serving_{name}.csv")]
    kept = ["id", "publisher", "source_url", "model", "chip", "gpus", "tp", "concurrency", *COLUMNS]
    theirs = [row for row in theirs if row.get("technique", "plain") == "plain" and row["attention_dp"] != "True"]
    plain = [[row[column] for column in kept] for row in theirs]
    assert [[row[column] for column in kept] for row in STUDY.rows] == plain


def test_more_publishers_narrow_a_range_and_more_rows_do_not():
    setup = STUDY.runs[0].case.setup
    one, many_rows, three = (
        PublisherCounts.of((who, setup, "closed_loop") for who in each) for each in ("A", "A" * 50, "ABC")
    )
    assert one.spread(setup) == many_rows.spread(setup) > three.spread(setup)
    assert three.spread(replace(setup, engine="sglang")) > three.spread(setup) < three.spread(setup, "saturated")
    assert "the H200" in many_rows.gaps(setup)
    assert (three.gaps(setup), three.gaps(setup, "saturated")) == ([], ["saturating load"])


def test_the_nearest_runs_are_of_one_replica_and_undoubted():
    doubted = next(run for run in STUDY.runs if run.cells["doubt"])
    for cells, setup in nearest_runs(doubted.case.setup, 32):
        assert int(cells["gpus"]) == setup.shape.gpus and not cells["doubt"]


def test_the_median_request_misses_the_opening_rush():
    mean, median = predicted(*(RUN | {"concurrency": 128, "latency_statistic": each} for each in ("mean", "median")))
    assert float(median["predicted_ttft_ms"]) < 0.7 * float(mean["predicted_ttft_ms"])
    assert median["predicted_output_tokens_per_s"] == mean["predicted_output_tokens_per_s"]


@pytest.mark.parametrize("run", STUDY.runs[::60], ids=lambda run: run.cells["id"])
def test_steady_times_never_fall_with_more_users_or_a_longer_prompt(run):
    constants, setup = SpeedConstants(**fitted_speed("serving").constants), run.case.setup
    replicas = (
        TimedReplica(work_for(replace(setup, prompt_tokens=round(n))), constants) for n in np.geomspace(10, 1e5, 12)
    )
    times = np.array([[each.closed_loop(n, 300, math.inf)[:2] for n in np.geomspace(1, 600, 25)] for each in replicas])
    assert np.isfinite(times).all()
    assert all((np.diff(times, axis=axis) >= 0).all() for axis in (0, 1))


def test_the_published_tables_are_current():
    page = (ROOT / "docs/accuracy.md").read_text(encoding="utf-8")
    assert page == current_page(STUDY)
    assert carrying.report() in page


def test_the_fit_runs_the_same_model_as_the_product():
    cases, constants = [run.case for run in STUDY.runs[::7]], fitted_speed("serving").constants
    together = STUDY.batch(cases)(constants)
    for column in COLUMNS:
        assert [STUDY.predict(case, constants)[column] for case in cases] == pytest.approx(list(together[column]))


def test_the_shipped_table_is_predicted_alike_without_its_measurements_or_publishers():
    printed = predict_runs((DATA / "measured/serving_runs.csv").read_bytes(), "serving_runs.csv")
    whole = list(csv.DictReader(io.StringIO(printed)))[::25]
    blind = predicted(*({name: row[name] for name in STUDY.settings.model_fields} for row in whole))
    for name in (f"{part}_{column}" for part in ("predicted", "low", "high") for column in COLUMNS):
        assert [float(row[name]) for row in whole] == [float(row[name]) for row in blind]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"chip": "abacus"}, "not a known chip"),
        ({"model": "acme/unknown"}, "not in the catalogue"),
        ({"model": "meta-llama/Llama-3.1-70B-Instruct"}, "weights alone"),
        ({"gpus": 3, "tp": 2}, "multiple of tp"),
        ({"pp": 64}, "32 layers"),
        ({"load": "static_batch", "concurrency": ""}, "concurrency"),
        ({"output_tokens": 0}, "output_tokens"),
        ({"weights": "fp3"}, "weights"),
    ],
)
def test_a_row_that_cannot_be_predicted_gives_its_reason(changes, cause):
    refused, answered = predicted(RUN | changes, RUN)
    assert cause in refused["reason"] and not refused["predicted_tpot_ms"]
    assert answered["predicted_tpot_ms"] and not answered["reason"]


def test_data_parallel_copies_share_the_users():
    assert rate(gpus=4, tp=1, concurrency=32) == pytest.approx(4 * rate(), rel=1e-5)


def test_users_beyond_the_cache_queue_and_add_no_throughput():
    # About 60 GB of cache hold some 22 sequences of 20,000 tokens at 128 KiB per token.
    full, over = predicted(*(RUN | {"prompt_tokens": 20_000, "concurrency": users} for users in (30, 300)))
    assert float(over["predicted_output_tokens_per_s"]) < 1.05 * float(full["predicted_output_tokens_per_s"])
    assert float(over["predicted_ttft_ms"]) > 10 * float(full["predicted_ttft_ms"])


@given(
    st.fixed_dictionaries(
        {
            "model": st.sampled_from(sorted(builtin_catalog().models)),
            "chip": st.sampled_from(sorted(builtin_catalog().chips)),
            "gpus": st.sampled_from([1, 2, 8, 16]),
            "attention_dp": st.booleans(),
            "weights": st.sampled_from(["", "fp16", "fp8", "int4", "nvfp4"]),
            "load": st.sampled_from(["closed_loop", "static_batch", "saturated"]),
            **dict.fromkeys(("prompt_tokens", "output_tokens", "concurrency", "requests"), counts(1, 1e6)),
        }
    )
)
def test_any_run_gets_finite_figures_or_a_reason(row):
    try:
        case = STUDY.prepare(STUDY.read_settings({name: str(cell) for name, cell in row.items()}))
    except InputError as refusal:
        assert "weights alone" in str(refusal)
    else:
        assert all(0 < each < math.inf for each in STUDY.predict(case, fitted_speed("serving").constants).values())


@pytest.mark.parametrize(("weights", "cache", "other"), [("nvfp4", "fp8", "bf16"), ("fp8", "bf16", "fp8")])
def test_a_run_that_names_no_cache_had_its_checkpoints(weights, cache, other):
    run = {"chip": "b200", "weights": weights}
    assert rate(**run) == rate(**run, kv_cache=cache) != rate(**run, kv_cache=other)
