import csv
import math
from collections import defaultdict
from statistics import median

import pytest

from nodehour.catalog.paths import DATA
from nodehour.evidence.slmtrainbench import runs
from nodehour.evidence.slmtrainbench.cost import offers
from nodehour.evidence.slmtrainbench.grid import BenchGrid
from nodehour.evidence.study import studies
from nodehour.evidence.whole_runs import against_desk
from tests.evidence.test_slmtrainbench import MADE_UP
from tests.ui.driving import figures, open_page, run, text_of, widget


def show(app, topic):
    app.session_state["evidence"] = topic
    return run(app)


def by_id(name):
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def test_a_filter_scores_only_its_runs():
    app = show(open_page("evidence"), "Training speed")
    widget(app.multiselect, "Publisher").select("MosaicML")
    predicted = by_id("left_out_training.csv")
    set_ups = defaultdict(list)
    for id, row in by_id("measured/training_runs.csv").items():
        if row["publisher"] == "MosaicML":
            error = abs(float(predicted[id]["predicted"]) / float(row["tokens_per_s_per_gpu"]) - 1)
            set_ups[row["name"], row["chip"], row["precision"]].append(error)
    # Repeated until every set-up has as many as any other, the errors need no weights.
    each = math.lcm(*map(len, set_ups.values()))
    errors = [error for own in set_ups.values() for error in own * (each // len(own))]
    shown = figures(show(app, "Training speed"))
    assert (shown["Runs answered"], shown["Median error"]) == ("216", f"{median(errors):.0%}")
    widget(app.multiselect, "Chip").select("mi300x")
    assert "No predicted run matches" in text_of(show(app, "Training speed"))


@pytest.mark.parametrize(
    ("topic", "words"), [("Against the peers", "aiconfigurator"), ("Worst misses", "%"), ("By chip", "MI300X")]
)
def test_the_tables_under_the_chart(topic, words):
    app = open_page("evidence")
    app.session_state["evidence/serving"] = topic
    assert words in text_of(run(app))


def test_a_whole_run_against_the_desk():
    llama = next(each for each in against_desk() if each.run.name == "llama2-70b")
    at_peak = 6 * 68.98e9 * 2e12 / 312e12 / 3600
    assert (llama.desk_gpu_hours, llama.utilisation) == pytest.approx((at_peak / 0.4 * 1.15, at_peak / 1_720_320))
    assert "1,720,320" in text_of(show(open_page("evidence"), "Whole runs"))


def test_every_publisher_is_credited_with_its_licence():
    text = text_of(show(open_page("evidence"), "Credits"))
    assert all(
        row["publisher"] in text and row["licence"] in text for study in studies().values() for row in study.rows
    )


def test_the_explorer_ships_an_extract_and_takes_an_upload():
    app = show(open_page("evidence"), "SLMTrainBench")
    assert "An extract of an earlier edition: 308 rows on 5 GPUs" in text_of(app)
    app.file_uploader[0].upload("bad.csv", b"a,b\n1,2\n")
    assert "Nothing was taken" in text_of(show(app, "SLMTrainBench"))
    assert "308 rows" in text_of(app)
    app.file_uploader[0].clear().upload("benchmark_catalog.csv", MADE_UP)
    assert "308 rows" in text_of(show(app, "SLMTrainBench"))
    next(button for button in app.button if button.label == "Use these runs").click()
    assert "Loaded: 9 rows on 1 GPU" in text_of(show(app, "SLMTrainBench"))
    assert "308 rows" in text_of(show(open_page("evidence"), "SLMTrainBench"))


def test_the_explorer_keeps_its_filters_and_names_the_cheapest_gpu():
    app = show(open_page("evidence"), "SLMTrainBench")
    cheapest = offers(BenchGrid(runs.extract()), runs.prices(), 1e9, 2_048)[0]
    assert f"from {cheapest.price.provider}: USD {cheapest.usd_per_billion:,.2f} per billion" in text_of(app)
    other = next(gpu for gpu in BenchGrid(runs.extract()).gpus if gpu != app.selectbox[0].value)
    app.selectbox[0].select(other)
    for topic in ("SLMTrainBench", "Credits", "SLMTrainBench"):
        show(app, topic)
    assert app.selectbox[0].value == other
