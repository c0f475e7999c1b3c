"""Demand in a buyer's own units, staff or tokens a month, and the steps from them to users at once."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.rounding import round_up
from nodehour.scenario.fields import ANY_CASE, Count, Inputs, Quantity, Share, field
from nodehour.units import HOURS_PER_MONTH, SECONDS_PER_HOUR

MONTHLY_FIELDS = ("input_tokens_per_month", "output_tokens_per_month")
BUSY_FIELDS = ("busy_active_share", "busy_requests_per_minute", "busy_peak_factor")
LIGHT_FIELDS = ("light_active_share", "light_waiting_share")
_SHARE = (0.0001, 1)


class Demand(Inputs):
    staff: Count | None = field(
        None,
        "Staff",
        "People with access. Only a few of them wait for a reply at any one moment.",
        unit="staff",
        limits=(1, 10_000_000),
        slider=(10, 200_000),
    )
    staff_rule: Annotated[Literal["busy", "light"], ANY_CASE] = field(
        "busy",
        "Use",
        "Busy is a tool that people work in all day. Light is one that they ask now and then.",
        choices={"busy": "Busy", "light": "Light"},
    )
    busy_active_share: Share = field(0.2, "Active, if busy", "The share of staff who are using it.", limits=_SHARE)
    busy_requests_per_minute: Quantity = field(
        1, "Requests a minute", "From each active person, if use is busy.", limits=(0.001, 600)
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
        "Tokens in, a month",
        "Prompt tokens a month, as on an API's bill, such as 30B.",
        unit="tokens",
        limits=(1e3, 1e16),
        slider=(1e7, 1e13),
    )
    output_tokens_per_month: Quantity | None = field(
        None,
        "Tokens out, a month",
        "Output tokens a month, reasoning included, such as 3B.",
        unit="tokens",
        limits=(1e3, 1e16),
        slider=(1e6, 1e12),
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
        "From asking to the reply's last token. If not stated, it follows from the speed targets, or from Instant's.",
        unit="s",
        limits=(0.01, 1e6),
    )

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        if self.staff and self.is_monthly:
            raise InputError("staff", "got it beside tokens a month; accepted: one or the other")
        return self

    @property
    def is_monthly(self) -> bool:
        return bool(self.input_tokens_per_month or self.output_tokens_per_month)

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

    def in_flight(self, requests_per_s: float) -> int:
        """Little's law."""
        return round_up(requests_per_s * (self.request_s or 0))

    def requests_per_month(self, prompt_tokens: int, output_tokens: int) -> float:
        """Enough to carry both totals, where the lengths are not in their ratio."""
        tokens_in, tokens_out = self.input_tokens_per_month or 0, self.output_tokens_per_month or 0
        return max(tokens_in / prompt_tokens, tokens_out / output_tokens)

    def at_peak(self, per_month: float) -> float:
        """A second."""
        return per_month / HOURS_PER_MONTH / SECONDS_PER_HOUR * self.peak_factor
