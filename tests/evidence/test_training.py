"""The training models against measured runs, and reading users' runs."""

import csv
import io
from statistics import median

import pytest

from nodehour import InputError
from nodehour.catalog import builtin_catalog
from nodehour.catalog.fitted import fitted_speed
from nodehour.catalog.paths import DATA, ROOT
from nodehour.evidence import training_checks
from nodehour.evidence.left_out import left_out_points, score, scores_by
from nodehour.evidence.predict import predict_runs
from nodehour.evidence.study import read_cells
from nodehour.evidence.training_import import read_own_runs
from nodehour.evidence.training_rows import TrainingSettings, architecture_of
from nodehour.evidence.training_study import SPEED, STUDY
from nodehour.evidence.whole_run_slowdown import fitted_slowdown, forecast_runs, left_out_runs
from nodehour.training.layout.memory import CONTEXT_BYTES
from nodehour.training.layout.similarity import FeaturesByPublisher, range_widening
from nodehour.training.run import WHOLE_RUN_SLOWDOWN
from tests.reference import SHARED, needs_shared
from tests.training.scenarios import LLAMA_70B, values


def predicted(text):
    return list(csv.DictReader(io.StringIO(predict_runs(text.encode(), "runs.csv"))))


def test_speed_meets_its_aims_on_left_out_publishers():
    points = left_out_points("training")
    kinds = scores_by(points, "kind")
    assert score(points).answered == len(STUDY.rows)
    assert kinds["dense"].median_error <= 0.15
    assert kinds["dense"].p90_error <= 0.45
    assert kinds["experts"].median_error <= 0.35
    assert 0.75 <= score(points).coverage <= 0.9


def test_a_range_narrows_with_the_publishers_near_it_and_not_with_their_rows():
    here = STUDY.runs[0].case.features
    far = [(publisher, here._replace(size=here.size + 2)) for publisher in "XYZ"]
    one, many_rows, three = (
        range_widening(FeaturesByPublisher.of([*far, *((who, here) for who in near)]), here, searched=False)
        for near in ("A", "A" * 50, "ABC")
    )
    assert one == many_rows > three == 1


def test_memory_meets_its_aims():
    errors, calls = training_checks.memory_errors(), training_checks.fit_verdicts()
    for table in ("training_runs.csv", "slmtrainbench.csv", "finetune_memory.csv"):
        assert median(map(abs, errors[table])) <= 0.1
    assert calls.fits + calls.out_of_memory == 308
    assert calls.fits_right >= 0.9 * calls.fits
    assert calls.out_of_memory_right >= 0.9 * calls.out_of_memory
    assert calls.out_of_memory_called_feasible == 0


def test_memory_holds_against_our_own_pytorch_runs():
    errors = training_checks.memory_errors()["pytorch_memory.csv"]
    assert len(errors) == 33
    assert median(map(abs, errors)) <= 0.1
    offered = builtin_catalog().chips["h200"].visible_bytes
    for row, plan in training_checks.measured_layouts("pytorch_memory.csv"):
        assert (plan.memory.total <= offered) == (row["status"] == "complete")


def test_no_peak_of_our_own_runs_is_far_above_its_prediction():
    assert min(training_checks.memory_errors()["pytorch_memory.csv"]) > -0.08


def test_whole_runs_are_predicted_without_bias_when_left_out():
    left_out = left_out_runs()
    assert fitted_slowdown(forecast_runs()) == pytest.approx(WHOLE_RUN_SLOWDOWN, rel=0.01)
    assert abs(median(run.error for run in left_out)) <= 0.1
    assert 0.7 <= sum(run.is_in_range for run in left_out) / len(left_out) <= 0.9


def test_the_context_is_the_measured_one():
    rows = read_cells(DATA / "measured/pytorch_memory.csv")
    measured = median(float(row["context_gb"]) for row in rows if row["context_gb"])
    assert pytest.approx(measured * 1e9, rel=0.02) == CONTEXT_BYTES


def test_the_published_checks_are_current():
    assert training_checks.report() in (ROOT / "docs/accuracy.md").read_text(encoding="utf-8")


def test_a_shape_built_from_its_columns_has_the_published_size():
    for cells in STUDY.rows:
        row = STUDY.read_settings(cells)
        # Learnt position tables are in the published counts, and take no arithmetic.
        positions = row.sequence_length * row.hidden
        assert abs(row.parameters - architecture_of(row).parameters) <= 0.01 * row.parameters + positions


def test_a_mixture_outside_the_catalogue_gets_its_shared_experts_from_its_active_size():
    row = next(cells for cells in STUDY.rows if cells["name"] == "deepseek-v3")
    built = architecture_of(STUDY.read_settings(row | {"model": ""}))
    assert built.active_parameters == pytest.approx(float(row["active_parameters"]), rel=0.15)
    assert built.experts.count == 256


def test_the_fit_the_row_predictor_and_the_page_use_one_model():
    constants, cases = fitted_speed("training").constants, [run.case for run in STUDY.runs[::15]]
    assert STUDY.batch(cases)(constants)[SPEED] == pytest.approx(
        [STUDY.predict(case, constants)[SPEED] for case in cases]
    )
    job = {"model": LLAMA_70B, "chip": "b200", "gpus": 64, "sequence_length": 8192}
    layout = {"tp": 4, "pp": 4, "global_batch": 128}
    row = STUDY.predict(STUDY.prepare(TrainingSettings(**job, **layout, cp=1)), constants)
    assert values(**job, layout=layout | {"cp": 1})["training_speed.tokens_per_s_per_gpu"] == pytest.approx(row[SPEED])


def test_sparse_and_contradictory_rows_are_answered_and_bad_ones_get_a_reason():
    rows = predicted(
        "parameters,active_parameters,chip,gpus,sequence_length,tp,micro_batch,global_batch\n"
        "7e9,,h100,8,4096,,,\n7e9,,h100,8,4096,3,5,7\n1e11,1e10,mi300x,64,4096,,,\n7e10,,l4,1,4096,,,\n"
        "7e9,,v100,8,4096,,,\n,,h100,8,4096,,,\n7e9,,h100,8,4096,-1,,\n"
    )
    assert all(0 < float(row[f"low_{SPEED}"]) < float(row[f"high_{SPEED}"]) for row in rows[:4])
    assert [word in row["reason"] for word, row in zip(("v100", "parameters", "tp"), rows[4:], strict=True)] == [
        True
    ] * 3


def test_own_runs_keep_what_the_file_says_and_no_more():
    content = (
        b"Name;Chip;GPUs;Parameters;Precision;TP;Tokens per s per GPU\nmine;H100;8;7B;FP16;2;9000,5\nbare;;;;;;12\n"
    )
    full, bare = (run.measured for run in read_own_runs(content, "runs.csv", builtin_catalog()))
    assert full == {
        "tokens_per_s_per_gpu": 9000.5,
        "chip": "h100-sxm",
        "gpus": 8,
        "parameters": 7e9,
        "precision": "bf16",
        "layout": {"tp": 2},
    }
    assert bare == {"tokens_per_s_per_gpu": 12}


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (b"tokens_per_s_per_gpu,chip\n10,h900\n", "row 2, column chip"),
        (b"tokens_per_s_per_gpu,tp\n10,1\n10,0\n", "row 3, column tp"),
        (b"tokens_per_s_per_gpu\nfast\n", "row 2, column tokens_per_s_per_gpu"),
        (b"chip,gpus\nh100,8\n", "no column tokens_per_s_per_gpu"),
        (b"tokens_per_s_per_gpu\n", "no runs"),
    ],
)
def test_a_bad_file_of_runs_is_refused_at_its_cell(content, place):
    with pytest.raises(InputError, match=place):
        read_own_runs(content, "runs.csv", builtin_catalog())


def test_the_shipped_table_can_be_imported_as_ones_own():
    content = (DATA / "measured/training_runs.csv").read_bytes()
    assert len(read_own_runs(content, "runs.csv", builtin_catalog())) == len(STUDY.rows)


@needs_shared
@pytest.mark.parametrize("name", ["training_runs", "finetune_memory", "slmtrainbench", "whole_runs"])
def test_no_measured_row_was_dropped_or_changed(name):
    ours, theirs = (read_cells(folder / f"measured/{name}.csv") for folder in (DATA, SHARED))
    kept = [column for column in theirs[0] if column != "note"]
    assert [[row[column] for column in kept] for row in ours] == [[row[column] for column in kept] for row in theirs]


def test_one_impossible_setting_does_not_cost_a_row_its_others():
    row = TrainingSettings(model=LLAMA_70B, chip="h100", gpus=64, sequence_length=4096, tp=7, pp=4, global_batch=96)
    splits = STUDY.prepare(row).splits
    assert (set(splits.pp), set(splits.global_batch)) == ({4}, {96})
