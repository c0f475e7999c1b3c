"""The RL study's published error, and `nodehour predict` on its table."""

import csv
import io

from nodehour.catalog.paths import DATA
from nodehour.evidence.left_out import left_out_points, score
from nodehour.evidence.predict import predict_runs
from nodehour.evidence.rl_study import MEASURES, STUDY


def predicted(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return list(csv.DictReader(io.StringIO(predict_runs(text.getvalue().encode(), "runs.csv"))))


def test_the_step_time_is_within_35_percent_with_publishers_left_out():
    scored = score([point for point in left_out_points("rl") if point.measure.column == "step_s"])
    assert scored.median_error <= 0.35 and scored.answered >= 49 and scored.publishers >= 3


def test_every_row_gets_a_prediction_inside_its_range_or_a_reason():
    rows = csv.DictReader(io.StringIO(predict_runs((DATA / "measured/rl_runs.csv").read_bytes(), "rl_runs.csv")))
    answered = 0
    for row in rows:
        assert bool(row["reason"]) != bool(row["predicted_update_s"])
        for column in (each.column for each in MEASURES if row[f"predicted_{each.column}"]):
            assert float(row[f"low_{column}"]) < float(row[f"predicted_{column}"]) < float(row[f"high_{column}"])
        answered += not row["reason"]
    assert answered == 73


def test_a_prediction_reads_no_measured_column():
    rows = STUDY.rows[::20]
    blind = [
        row | dict.fromkeys([*(each.column for each in MEASURES), "publisher", "note", "doubt"], "") for row in rows
    ]
    assert [row["predicted_update_s"] for row in predicted(blind)] == [
        row["predicted_update_s"] for row in predicted(rows)
    ]
