"""Hours of the day, such as 08:00-18:00, as people write them."""

import re
from typing import NamedTuple

STEP_MINUTES = 5
STEPS_PER_HOUR = 60 // STEP_MINUTES
STEPS_PER_DAY = 24 * STEPS_PER_HOUR
OFFICE_HOURS, ALL_DAY, NIGHT = "08:00-18:00", "00:00-24:00", "22:00-06:00"
_NAMED = {
    r"(office|business|working|work)( hours)?|day(time)?": OFFICE_HOURS,
    r"a?round the clock|always|all day|24( ?[x×/*] ?7| ?h(ours|rs)?)?": ALL_DAY,
    r"(at |over)?night(ly|s)?": NIGHT,
}
_TIME = r"(\d{1,2})(?:[:.h]?([0-5]\d))? ?(?:([ap])\.?m\.?|h)?"


class Hours(NamedTuple):
    """A part of each day, in steps of five minutes. It may run past midnight."""

    start: int
    steps: int

    def __str__(self) -> str:
        end = self.start + self.steps
        return f"{clock(self.start)}-{'24:00' if end == STEPS_PER_DAY else clock(end)}"

    @property
    def length_hours(self) -> float:
        return self.steps / STEPS_PER_HOUR

    def covers(self, step: int) -> bool:
        return (step - self.start) % STEPS_PER_DAY < self.steps


def clock(step: int) -> str:
    """Returns the time of day so many steps after a midnight."""
    hour, steps = divmod(step % STEPS_PER_DAY, STEPS_PER_HOUR)
    return f"{hour:02}:{steps * STEP_MINUTES:02}"


def read_hours(text: str) -> Hours:
    """Returns the hours, to the nearest five minutes. Raises ValueError for text that is not clear."""
    text = " ".join(text.lower().split())
    text = next((hours for words, hours in _NAMED.items() if re.fullmatch(words, text.replace("-", " "))), text)
    found = re.fullmatch(rf"(?:from )?{_TIME} ?(?:[-–—]|to|until) ?{_TIME}", text)
    if found is None:
        raise ValueError("")
    first, last = found.groups()[:3], found.groups()[3:]
    start, end = _step(*first), _step(*last)
    # 9-5 is an office's day to most people, and twenty hours to a clock.
    has_no_side_of_noon = not first[2] and not first[0].startswith("0") and int(first[0]) <= 12
    if has_no_side_of_noon and (last[2] or (end < start and not last[0].startswith("0"))):
        raise ValueError("it does not say which are before noon")
    return Hours(start % STEPS_PER_DAY, (end - start) % STEPS_PER_DAY or STEPS_PER_DAY)


def _step(hour: str, minute: str | None, half: str | None) -> int:
    minutes = 60 * (int(hour) % 12 + 12 * (half == "p") if half else int(hour)) + int(minute or 0)
    if minutes > 24 * 60 or (half and int(hour) > 12):
        raise ValueError("that is not a time of day")
    return round(minutes / STEP_MINUTES)
