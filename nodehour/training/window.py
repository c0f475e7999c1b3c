"""The time a run is allowed, from weeks or months, a start range and a deadline."""

from dataclasses import dataclass
from datetime import date

from nodehour.scenario.training import Training
from nodehour.text.dates import hours_between


@dataclass(frozen=True)
class Window:
    earliest_start: date | None
    latest_start: date | None
    hours: float | None
    set_by_deadline: bool
    # The two readings of "so many weeks" beside a start range; the first may be zero or less.
    hours_if_fixed_date: float | None
    hours_if_actual_start: float | None

    @property
    def has_start_range(self) -> bool:
        return self.earliest_start != self.latest_start

    @property
    def slip_hours(self) -> float:
        """Returns the hours from the earliest start to the latest."""
        return hours_between(self.earliest_start, self.latest_start) if self.earliest_start and self.latest_start else 0

    @property
    def closes_before_start(self) -> bool:
        return self.hours is not None and self.hours <= 0

    @property
    def open_hours(self) -> float | None:
        """Returns the window's hours, or None if there is no window or none is left at the latest start."""
        return None if self.closes_before_start else self.hours

    @property
    def hours_to_size(self) -> float | None:
        """Returns the hours to size for. If none are left at the latest start, weeks count from the actual start."""
        return self.hours_if_actual_start if self.closes_before_start else self.hours


def window_for(training: Training) -> Window:
    """Returns the window from the latest start, the worst case. Of weeks and a deadline, the tighter one counts."""
    earliest = training.earliest_start or training.latest_start
    latest = training.latest_start or training.earliest_start
    to_deadline = hours_between(latest, training.deadline) if latest and training.deadline else None
    from_actual = training.allowed_hours
    if from_actual is None:
        return Window(earliest, latest, to_deadline, to_deadline is not None, None, None)
    from_earliest = from_actual - (hours_between(earliest, latest) if earliest and latest else 0)
    by_weeks = from_actual if training.weeks_from == "actual_start" else from_earliest
    if to_deadline is None:
        return Window(earliest, latest, by_weeks, False, from_earliest, from_actual)
    tighter = (min(from_earliest, to_deadline), min(from_actual, to_deadline))
    return Window(earliest, latest, min(by_weeks, to_deadline), to_deadline < by_weeks, *tighter)
