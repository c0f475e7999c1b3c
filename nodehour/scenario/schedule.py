"""When a serving workload runs, and batch work, which is documents to finish within those hours."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from nodehour.errors import InputError
from nodehour.scenario.fields import MAX_TEXT, Count, Inputs, field
from nodehour.text.hours import ALL_DAY, NIGHT, OFFICE_HOURS, Hours, read_hours
from nodehour.text.units import SECONDS_PER_HOUR

NOT_OF_BATCH_WORK = ("users", "request_s", "target_tokens_per_s")


def _hours(given: Any) -> str:
    if not isinstance(given, str) or len(given) > MAX_TEXT:
        raise ValueError("")
    return str(read_hours(given))


class ScheduleInputs(Inputs):
    hours: Annotated[str, BeforeValidator(_hours), "hours"] = field(
        ALL_DAY,
        "Hours",
        f"When it runs, such as {OFFICE_HOURS} or 24x7. Short hours raise the peak, and batch work may use its "
        f"GPUs at other times. If not stated, a working day is {OFFICE_HOURS}, batch work has {NIGHT}, and the rest "
        "runs around the clock.",
    )
    documents_per_night: Count | None = field(
        None,
        "Documents per night",
        "Batch work, with one request per document. It runs on idle replicas of the same model, precision and chip, "
        "and adds GPUs only if those would not finish within its hours.",
        unit="documents",
        limits=(1, 1e9),
        slider=(100, 10_000_000),
    )

    @property
    def daily_hours(self) -> Hours:
        return read_hours(self.hours)

    @property
    def batch_requests_per_s(self) -> float:
        """Returns the rate that just finishes the night's documents."""
        return (self.documents_per_night or 0) / self.daily_hours.length_hours / SECONDS_PER_HOUR

    def check_batch_work(self) -> None:
        if self.documents_per_night and (other := next(filter(self.stated, NOT_OF_BATCH_WORK), None)):
            raise InputError(other, "got it beside documents_per_night; accepted: one of them, never both")
