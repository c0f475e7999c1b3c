"""The shared machinery, on a made-up study whose true constant is known."""

import csv
import io
import random
from pathlib import Path
from statistics import median

import numpy as np
import pytest
from pydantic import BaseModel

from nodehour.catalog import fitted
from nodehour.errors import InputError
from nodehour.evidence import left_out, predict, refit, report, study
from nodehour.evidence.fitting import fit_study
from nodehour.evidence.study import FittedConstant, Measure, Study

TRUE_RATE = 7


class Settings(BaseModel):
    chip: str
    size: float


def prepare(settings: Settings) -> float:
    if settings.chip == "abacus":
        raise InputError("chip", "not a known chip")
    return settings.size


def made_up(bias: float = 1, settings: type[BaseModel] = Settings) -> Study:
    """Six publishers with 10% noise. The runs of A are all `bias` times too fast."""
    toy = Study(
        name="toy",
        measures=(Measure("speed", "Speed", "1/s", peers={"Guess": "guess"}),),
        constants=(FittedConstant("rate", "1/s", "Speed at size 1.", 2, 0.1, 100),),
        settings=settings,
        prepare=prepare,
        predict=lambda size, constants: {"speed": constants["rate"] * size},
        kind=lambda size: "large" if size > 20 else "small",
        batch=lambda sizes: lambda constants: {"speed": constants["rate"] * np.array(sizes)},
        spread=lambda known: lambda size: 1.0,
        set_up=("name",),
        describe=lambda settings: f"size {settings.size:g}",
    )
    noise, rows = random.Random(1), []
    for publisher in "ABCDEF":
        for size in range(1, 41):
            speed = TRUE_RATE * size * noise.lognormvariate(0, 0.1) * (bias if publisher == "A" else 1)
            about = {"id": f"{publisher}{size}", "publisher": publisher, "name": "m", "source_url": "", "licence": ""}
            guess = str(2 * speed) if size % 2 else ""
            rows.append({**about, "chip": "h200", "size": str(size), "speed": str(speed), "guess": guess})
    rows[-1]["chip"] = "abacus"
    toy.__dict__["rows"] = rows
    return toy


@pytest.fixture
def written(tmp_path: Path, monkeypatch: pytest.MonkeyPatch):
    toy = made_up()
    for module in (left_out, predict, refit, report):
        monkeypatch.setattr(module, "studies", lambda: {"toy": toy})
    for module, folder in ((fitted, "DATA"), (left_out, "DATA"), (study, "DATA")):
        monkeypatch.setattr(module, folder, tmp_path)
    monkeypatch.setattr(refit, "_PAGE", tmp_path / "accuracy.md")
    (tmp_path / "accuracy.md").write_text("<!-- toy --><!-- /toy -->\n")
    assert refit.main(["toy"]) == 0
    return tmp_path


def test_the_fit_finds_the_constant_and_its_range() -> None:
    found = fit_study(made_up()).fitted
    assert found.constants["rate"] == pytest.approx(TRUE_RATE, rel=0.03)
    # The 10th and 90th percentiles of a normal distribution lie 1.28 deviations out; six publishers add a sixth.
    assert (found.ranges["speed"].low, found.ranges["speed"].high) == pytest.approx((0.861, 1.161), abs=0.04)


def test_a_publishers_own_runs_move_neither_its_prediction_nor_its_range() -> None:
    plain, biased = (fit_study(made_up(bias)).left_out["A10", "speed"] for bias in (1, 3))
    assert biased[0] == plain[0]
    assert biased[2] < 1.3 * biased[0]


def test_repeating_a_publishers_rows_moves_neither_the_fit_nor_the_range() -> None:
    once, repeated = made_up(2), made_up(2)
    repeated.rows.extend([row for row in once.rows if row["publisher"] == "A"] * 20)
    first, second = fit_study(once).fitted, fit_study(repeated).fitted
    assert second.constants == pytest.approx(first.constants, rel=1e-3)
    assert dict(second.ranges["speed"]) == pytest.approx(dict(first.ranges["speed"]), rel=0.02)


def test_the_stored_constants_give_the_left_out_predictions(written: Path) -> None:
    constants = left_out.left_out_constants("toy")
    tens = [point for point in left_out.left_out_points("toy") if point.settings == "size 10"]
    assert {point.publisher: point.predicted / 10 for point in tens} == pytest.approx(
        {publisher: each["rate"] for publisher, each in constants.items()}
    )


def test_a_prediction_cannot_read_a_measurement() -> None:
    class Peeking(Settings):
        speed: float

    with pytest.raises(ValueError, match="may not read"):
        made_up(settings=Peeking)


def test_scores_count_the_unanswered_row_and_the_peers_rows(written: Path) -> None:
    points = left_out.left_out_points("toy")
    own, peer = left_out.score(points), left_out.peer_score(points, "Guess")
    assert (own.rows, own.answered, peer.answered) == (240, 239, 120)
    assert peer.median_error == pytest.approx(1)
    noise = median(abs(TRUE_RATE * float(row["size"]) / float(row["speed"]) - 1) for row in made_up().rows)
    assert own.median_error == pytest.approx(noise, rel=0.05)
    assert 0.75 < own.coverage < 0.9
    assert {name: each.rows for name, each in left_out.scores_by(points, "kind").items()} == {
        "small": 120,
        "large": 119,
        "unknown": 1,
    }


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("fitted_toy.json", '"rate": ', '"rate": 1'),
        ("left_out_toy.csv", "A1,speed,small,", "A1,speed,small,1"),
        ("left_out_toy_constants.json", '"rate": ', '"rate": 1'),
        ("accuracy.md", "239 of", "240 of"),
    ],
)
def test_the_check_sees_what_is_out_of_date(written: Path, capsys, file: str, old: str, new: str) -> None:
    assert refit.main(["--check", "toy"]) == 0
    (written / file).write_text((written / file).read_text().replace(old, new))
    fitted.fitted_speed.cache_clear()
    assert refit.main(["--check", "toy"]) == 1
    assert Path(file).name in capsys.readouterr().err


def test_predict_keeps_rows_as_text_and_gives_reasons(written: Path) -> None:
    given = b"note,chip,size,speed\n=1+1,h200,10,junk\n,abacus,1,\n,h200,ten,\n"
    good, unknown, unread = csv.DictReader(io.StringIO(predict.predict_runs(given, "runs.csv")))
    assert float(good["low_speed"]) < float(good["predicted_speed"]) < float(good["high_speed"])
    assert float(good["predicted_speed"]) == pytest.approx(10 * TRUE_RATE, rel=0.03)
    assert (good["note"], good["speed"], good["reason"]) == ("'=1+1", "junk", "")
    assert (unknown["predicted_speed"], unknown["reason"]) == ("", "chip: not a known chip")
    assert "size" in unread["reason"]


def test_predict_names_a_missing_column(written: Path) -> None:
    with pytest.raises(InputError, match="no column size"):
        predict.predict_runs(b"chip,speed\nh200,1\n", "runs.csv")
