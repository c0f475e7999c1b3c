"""Demand in a buyer's own units: requests per second or per day, staff, or tokens per day or per month."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.scenario.fields import ANY_CASE, Count, Quantity, Share, field
from nodehour.scenario.presets import CHAT_DAY, Usage, UsageName, WorkingDay
from nodehour.scenario.schedule import ScheduleInputs
from nodehour.text.rounding import round_up
from nodehour.text.units import HOURS_PER_DAY, HOURS_PER_MONTH, SECONDS_PER_HOUR

StaffRule = Literal["daily", "busy", "light"]
TOKENS_A_MONTH = ("input_tokens_per_month", "output_tokens_per_month")
TOKENS_A_DAY = ("input_tokens_per_day", "output_tokens_per_day")
DAILY_FIELDS = (*Usage._fields, "busy_hour_share", "burst_factor")
BUSY_FIELDS = ("busy_active_share", "busy_requests_per_minute", "busy_peak_factor")
LIGHT_FIELDS = ("light_active_share", "light_waiting_share")
FIELDS_OF_RULE: dict[StaffRule, tuple[str, ...]] = {
    "daily": ("usage", *DAILY_FIELDS),
    "busy": BUSY_FIELDS,
    "light": LIGHT_FIELDS,
}
DEMAND_UNITS = (
    ("staff",),
    ("requests_per_s",),
    ("requests_per_day",),
    TOKENS_A_DAY,
    TOKENS_A_MONTH,
    ("documents_per_night",),
)
DAYS_PER_MONTH = HOURS_PER_MONTH / HOURS_PER_DAY
WORKING_HOURS_PER_DAY, WORKING_HOURS_PER_MONTH = 8, 176
_SHARE = (0.0001, 1)


class DemandInputs(ScheduleInputs):
    requests_per_s: Quantity | None = field(
        None,
        "Requests per second",
        "The rate at the busiest time. Requests arrive at random, however slow the replies are.",
        limits=(1e-6, 1e7),
        slider=(1, 10_000),
    )
    requests_per_day: Quantity | None = field(
        None,
        "Requests per day",
        "All the requests of a working day, from everyone. They bunch as those of staff do.",
        limits=(1, 1e11),
        slider=(100, 1e7),
    )
    staff: Count | None = field(
        None,
        "Staff",
        "People with access. Only a few of them wait for a reply at any one moment.",
        unit="staff",
        limits=(1, 10_000_000),
        slider=(10, 200_000),
    )
    usage: Annotated[UsageName, ANY_CASE] = field(
        "typical",
        "Usage",
        "How many of the staff use it on a working day, and how often. The figures follow the use case.",
        choices={"light": "Light", "typical": "Typical", "heavy": "Heavy"},
    )
    staff_rule: Annotated[StaffRule, ANY_CASE] = field(
        "daily",
        "Count staff",
        "By the day is the usual rule. Busy is a stress case, of 96 requests per day from everyone. Light gives a "
        "share of them waiting at once.",
        choices={"daily": "By the day", "busy": "Busy", "light": "Light"},
    )
    daily_active_share: Share = field(
        CHAT_DAY.usage["typical"].daily_active_share,
        "Active each day",
        "The share of staff who use it on a working day.",
        limits=_SHARE,
    )
    requests_per_person_per_day: Quantity = field(
        CHAT_DAY.usage["typical"].requests_per_person_per_day,
        "Requests per active person",
        "Calls to the model in a day, from someone who uses it that day.",
        limits=(0.01, 100_000),
    )
    busy_hour_share: Share = field(
        CHAT_DAY.busy_hour_share, "Busiest hour", "Its share of the day's requests.", limits=(0.01, 1)
    )
    burst_factor: Quantity = field(
        CHAT_DAY.burst_factor, "Burst", "The busiest minute's rate, as a multiple of that hour's.", limits=(1, 100)
    )
    busy_active_share: Share = field(0.2, "Active, if busy", "The share of staff who are using it.", limits=_SHARE)
    busy_requests_per_minute: Quantity = field(
        1, "Requests per minute", "From each active person, if use is busy.", limits=(0.001, 600)
    )
    busy_peak_factor: Quantity = field(
        2.5, "Peak, if busy", "The busiest moment's requests, as a multiple of the working day's.", limits=(1, 100)
    )
    light_active_share: Share = field(0.1, "Active, if light", "The share of staff who are using it.", limits=_SHARE)
    light_waiting_share: Share = field(
        0.1, "Waiting, if light", "The share of active people who are waiting for a reply.", limits=_SHARE
    )
    input_tokens_per_month: Quantity | None = field(
        None,
        "Tokens in, per month",
        "Prompt tokens per month, as on an API's bill, such as 30B.",
        unit="tokens",
        limits=(1e3, 1e16),
        slider=(1e7, 1e13),
    )
    output_tokens_per_month: Quantity | None = field(
        None,
        "Tokens out, per month",
        "Output tokens per month, reasoning included, such as 3B.",
        unit="tokens",
        limits=(1e3, 1e16),
        slider=(1e6, 1e12),
    )
    input_tokens_per_day: Quantity | None = field(
        None,
        "Tokens in, per day",
        "Prompt tokens on a mean day of the month, such as 1B.",
        unit="tokens",
        limits=(1e2, 1e15),
        slider=(1e6, 1e12),
    )
    output_tokens_per_day: Quantity | None = field(
        None,
        "Tokens out, per day",
        "Output tokens on a mean day of the month, reasoning included, such as 100M.",
        unit="tokens",
        limits=(1e2, 1e15),
        slider=(1e5, 1e11),
    )
    peak_factor: Quantity = field(
        4,
        "Peak factor",
        "The busiest hour's load, as a multiple of the month's mean. The default is a planning figure for use in "
        "office hours, which are about a quarter of the week. Steady batch work is 1.",
        limits=(1, 1_000),
    )
    request_s: Quantity | None = field(
        None,
        "A request takes",
        "From asking to the reply's last token. It is predicted unless you state it, which fixes the users at once.",
        unit="s",
        limits=(0.01, 1e6),
    )

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        given = [stated[0] for names in DEMAND_UNITS if (stated := list(filter(self.stated, names)))]
        if len(given) > 1:
            accepted = (
                "just one of staff, requests per second or per day, tokens per day or per month, or documents per night"
            )
            raise InputError(given[0], f"got it beside {given[1]}; accepted: {accepted}")
        return self

    @property
    def token_fields(self) -> tuple[str, ...]:
        """Returns the names of the totals of tokens in and out for the period that was stated, or ()."""
        return next((names for names in (TOKENS_A_DAY, TOKENS_A_MONTH) if any(map(self.stated, names))), ())

    @property
    def token_period(self) -> str:
        return "day" if self.token_fields == TOKENS_A_DAY else "month"

    @property
    def tokens_per_month(self) -> tuple[float, float]:
        """Returns the tokens in and out. A total that is not stated is 0."""
        return (
            self.input_tokens_per_month or (self.input_tokens_per_day or 0) * DAYS_PER_MONTH,
            self.output_tokens_per_month or (self.output_tokens_per_day or 0) * DAYS_PER_MONTH,
        )

    @property
    def has_working_day(self) -> bool:
        """Returns whether the demand is that of a working day, whose busiest minute sets the rate."""
        return bool(self.staff or self.requests_per_day)

    def bunching_in_hours(self, day: WorkingDay) -> dict[str, float]:
        """Returns the busiest hour's share and the burst. In hours shorter than a working day, requests come faster."""
        share = day.busy_hour_share * max(1, WORKING_HOURS_PER_DAY / self.daily_hours.length_hours)
        return {"busy_hour_share": min(1, share), "burst_factor": day.burst_factor * max(1, share)}

    def daily_requests(self, usage: Usage) -> float:
        """Returns a working day's requests: as stated, or else those of the staff."""
        return self.requests_per_day or (self.staff or 0) * usage.daily_active_share * usage.requests_per_person_per_day

    def daily_requests_per_s(self, usage: Usage) -> float:
        """Returns the rate in the busiest minute of a working day."""
        return self.daily_requests(usage) * self.busy_hour_share / SECONDS_PER_HOUR * self.burst_factor

    @property
    def daily_usage(self) -> Usage:
        return Usage(self.daily_active_share, self.requests_per_person_per_day)

    @property
    def busy_staff(self) -> float:
        return (self.staff or 0) * self.busy_active_share

    @property
    def busy_requests_per_s(self) -> float:
        return self.busy_staff * self.busy_requests_per_minute * self.busy_peak_factor / 60

    @property
    def light_staff(self) -> float:
        return (self.staff or 0) * self.light_active_share

    @property
    def light_users(self) -> int:
        return round_up(self.light_staff * self.light_waiting_share)

    def requests_per_month(self, prompt_tokens: int, output_tokens: int) -> float:
        """Returns enough requests to carry both totals of tokens, even where the lengths are not in their ratio."""
        tokens_in, tokens_out = self.tokens_per_month
        return max(tokens_in / prompt_tokens, tokens_out / output_tokens)
