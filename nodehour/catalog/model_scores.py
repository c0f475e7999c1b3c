"""Published scores and licences of the built-in models, each with its source and date."""

from datetime import date
from functools import cache

from pydantic import BaseModel

from nodehour.catalog.table import read_table


class ModelScores(BaseModel, frozen=True, defer_build=True):
    """Scores are percentages. GPQA Diamond with reasoning and without are different tests, and are never mixed."""

    model: str
    licence: str
    licence_terms: str = ""
    licence_source: str
    gpqa_reasoning: float | None = None
    gpqa_no_reasoning: float | None = None
    gpqa_credit: str
    gpqa_as_of: date
    gpqa_source: str
    swe_bench: float | None = None
    swe_bench_credit: str = ""
    swe_bench_as_of: date | None = None
    swe_bench_source: str = ""
    note: str = ""

    def gpqa(self, *, reasoning: bool) -> float | None:
        return self.gpqa_reasoning if reasoning else self.gpqa_no_reasoning


@cache
def model_scores() -> dict[str, ModelScores]:
    return {row.model: row for row in read_table("model_scores.csv", ModelScores)}
