"""What the sheet says of a run holds for that run."""

import pytest

from nodehour import size
from nodehour.scenario.dotted import with_changes
from nodehour.training.report.speed_findings import ON_PREDICTION

LLAMA = "meta-llama/Llama-3.1-70B-Instruct"


def sheet(**training):
    return size({"training": training}).sheets["training"]


def test_no_count_is_said_to_fit_when_none_does():
    unfit = sheet(model=LLAMA, tokens=1e6, weeks=6, chip="rtx-4090", layout={"tp": 1, "pp": 1, "zero_stage": 0})
    assert unfit.state == "insufficient"
    assert not [each for each in unfit.findings if "GPUs that fit" in each.fix]


def test_adopting_the_prediction_keeps_the_users_utilisation_and_does_not_size_on_it():
    run = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
    adopted = with_changes({"training": run | {"utilisation": 0.2}}, ON_PREDICTION)["training"]
    assert adopted["utilisation"] == 0.2
    assert sheet(**adopted).gpus == sheet(**run, speed="predicted").gpus < sheet(**run, utilisation=0.2).gpus
    assert "You assumed" not in " ".join(sheet(**adopted).comparisons)


@pytest.mark.parametrize("gpus", [1, 4, 8])
def test_the_memory_chart_shows_a_method_as_fitting_exactly_when_it_does(gpus):
    run = {"model": LLAMA, "tokens": 1e8, "gpus": gpus}
    lora = next(row for row in sheet(**run, method="qlora").tables["memory"]() if row["bar"] == "LoRA")
    fits = "training.memory_short" not in [each.code for each in sheet(**run, method="lora").findings]
    assert (lora["total_gb"] <= lora["capacity_gb"]) == fits == (gpus > 1)


def test_a_very_short_run_is_told_in_whole_words():
    short = sheet(parameters=13e9, tokens=1e6, weeks=6)
    (idle,) = (each for each in short.findings if each.code == "training.term_mostly_idle")
    assert "That takes under a minute;" in " ".join(short.comparisons)
    assert idle.text == "The run uses under 0.01% of its term." and idle.fix.endswith("would take under a minute.")
