"""A study: a table of measured runs, and the physical model that is fitted to it and scored against it.

A module of this package named `NAME_study.py` that holds `STUDY = Study(name="NAME", ...)` is found by `studies()`.
Its files are data/measured/NAME_runs.csv, data/fitted_NAME.json, data/left_out_NAME.csv and
data/left_out_NAME_constants.json. Its errors are published in docs/accuracy.md.
"""

import csv
import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from nodehour.catalog.paths import DATA
from nodehour.errors import InputError

Settings = TypeVar("Settings", bound=BaseModel)
Case = TypeVar("Case")
Values = Mapping[str, float]
BatchPredictor = Callable[[Values], Mapping[str, NDArray[np.float64]]]

_NEVER_READ = {"id", "source", "publisher", "note", "source_url", "licence", "doubt"}


@dataclass(frozen=True)
class FittedConstant:
    """A constant is a positive number. The fit starts from `start`, and is held loosely to it."""

    name: str
    unit: str
    meaning: str
    start: float
    low: float
    high: float
    prior_sigma: float = 1.0  # how far from `start` it may well lie, as a natural logarithm


@dataclass(frozen=True)
class Measure:
    """A measure is a measured column that the model predicts."""

    column: str
    label: str
    unit: str
    weight: float = 1.0  # in the fit
    peers: Mapping[str, str] = field(default_factory=dict)  # a peer's name, and the column that holds its prediction
    range_from: str = ""  # another column, whose range it takes because too few publishers give it one
    is_inverse: bool = False  # of that column, as a time is of a rate


@dataclass(frozen=True)
class StudyRow(Generic[Case]):
    """A row of the shipped table has a `case`, unless the model cannot predict it."""

    cells: Mapping[str, str]
    case: Case | None
    set_up: tuple[str, ...]

    @property
    def publisher(self) -> str:
        return self.cells["publisher"]

    def figure(self, column: str) -> float | None:
        return float(self.cells[column]) if self.cells.get(column) else None


@dataclass(frozen=True, kw_only=True, eq=False)
class Study(Generic[Settings, Case]):
    """The table needs the columns id, publisher, source_url, licence, name and chip, beside settings and measures."""

    name: str
    subject: str = ""  # in headings, where that is not the name with a capital
    base: "Study[Any, Any] | None" = None  # whose constants this one holds fixed beside its own
    needs_only_base: Callable[[Case], bool] = lambda _: False  # such a run takes the base's ranges
    # Other ways to group a row's cells. Each family is left out in turn, as each publisher is.
    families: Mapping[str, Callable[[Mapping[str, str]], str]] = field(default_factory=dict)
    measures: tuple[Measure, ...]
    constants: tuple[FittedConstant, ...]
    # The only columns that the model sees. Those without a default tell this study's files from another's.
    settings: type[Settings]
    # All the work that does not depend on the constants. Raises InputError for a run that cannot be predicted.
    prepare: Callable[[Settings], Case]
    # By measured column. A column that does not apply to the run is left out.
    predict: Callable[[Case, Values], Values]
    kind: Callable[[Case], str]  # of model, such as "dense"
    kind_title: str = "Kind of model"
    describe: Callable[[Settings], str]  # the run's settings, in a line
    set_up: tuple[str, ...]  # the columns that tell one of a publisher's set-ups from another
    # How many times wider than usual (in logarithms) the range is, given each fitted case and its publisher.
    spread: Callable[[Sequence[tuple[str, Case]]], Callable[[Case], float]]
    # Whether a few runs are so badly tuned that errors beyond about 20% should count less and less in the fit.
    has_outliers: bool = False
    # A quicker `predict` for the fit, over many cases at once.
    batch: Callable[[Sequence[Case]], BatchPredictor]

    def __post_init__(self) -> None:
        if seen := (_NEVER_READ | {measure.column for measure in self.measures}) & set(self.settings.model_fields):
            raise ValueError(f"a prediction may not read {sorted(seen)}")

    @property
    def title(self) -> str:
        return f"{self.subject or self.name.capitalize()} speed"

    def read_settings(self, cells: Mapping[str, str]) -> Settings:
        given = {name: cells[name].strip() for name in self.settings.model_fields if cells.get(name, "").strip()}
        return self.settings.model_validate(given)

    def set_up_of(self, cells: Mapping[str, str]) -> tuple[str, ...]:
        return tuple(cells.get(column, "") for column in self.set_up)

    def spread_given(self, runs: Sequence[StudyRow[Case]]) -> Callable[[Case], float]:
        return self.spread([(run.publisher, run.case) for run in runs if run.case is not None])

    def run(self, cells: Mapping[str, str]) -> StudyRow[Case]:
        case = None
        with suppress(InputError):
            case = self.prepare(self.read_settings(cells))
        return StudyRow(cells, case, self.set_up_of(cells))

    @cached_property
    def rows(self) -> list[dict[str, str]]:
        return read_cells(_file_of(self.name))

    @cached_property
    def runs(self) -> list[StudyRow[Case]]:
        return [self.run(cells) for cells in self.rows]


AnyStudy = Study[Any, Any]


def one_by_one(
    predict: Callable[[Case, Values], Values], measures: Sequence[Measure]
) -> Callable[[Sequence[Case]], BatchPredictor]:
    """Returns a `batch` for a study whose runs are few enough to be predicted one at a time."""

    def predict_all(cases: Sequence[Case], constants: Values) -> dict[str, NDArray[np.float64]]:
        rows = [predict(case, constants) for case in cases]
        return {each.column: np.array([row.get(each.column, np.nan) for row in rows]) for each in measures}

    return lambda cases: partial(predict_all, cases)


@cache
def studies() -> Mapping[str, AnyStudy]:
    names = sorted(module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    found = (importlib.import_module(f"{__package__}.{name}").STUDY for name in names if name.endswith("_study"))
    # The best measured come first, on pages and in reports.
    return {study.name: study for study in sorted(found, key=lambda study: -_file_of(study.name).stat().st_size)}


def _file_of(study_name: str) -> Path:
    return DATA / "measured" / f"{study_name}_runs.csv"


def read_cells(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
