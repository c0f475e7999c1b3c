"""Speed targets, and whether a replica's times meet them."""

import math
from typing import NamedTuple

from nodehour.scenario.serving import Serving
from nodehour.serving.replica.steady import Latency
from nodehour.text import units
from nodehour.text.rounding import round_down, round_up, within

DECODE_SHARE = 0.25  # of a first token's time, left to a decode worker once it has the prompt's cache


class Targets(NamedTuple):
    """These are the speed targets, with fields named as their inputs are."""

    first_token_s: float | None = None
    user_tokens_per_s: float | None = None

    @classmethod
    def of(cls, inputs: Serving) -> "Targets":
        return cls(inputs.first_token_s, inputs.user_tokens_per_s)

    @property
    def names(self) -> list[str]:
        """Returns the names of the targets that are set."""
        return [name for name, target in zip(self._fields, self, strict=True) if target]

    def overshoots(self, times: Latency) -> dict[str, float]:
        """Returns the time taken over the time allowed, for each target that is set."""
        shares = times.first_token_s / (self.first_token_s or math.inf), times.token_s * (self.user_tokens_per_s or 0)
        return {name: share for name, share in zip(self._fields, shares, strict=True) if share}

    def missed_by(self, times: Latency) -> list[str]:
        return [name for name, share in self.overshoots(times).items() if not within(share, 1)]

    def are_met_by(self, times: Latency) -> bool:
        return within(times.first_token_s, self.first_token_s or math.inf) and within(
            times.token_s * (self.user_tokens_per_s or 0), 1
        )

    @property
    def for_decoding(self) -> "Targets":
        """Returns what is left of the targets for a worker that only decodes."""
        return Targets(self.first_token_s and DECODE_SHARE * self.first_token_s, self.user_tokens_per_s)

    def eased(self, name: str, times_longer: float, *, tidy: bool = True) -> "Targets":
        """Returns the targets with one allowing so many times longer. A tidy one has two digits, and is no harder."""
        if name == "first_token_s":
            seconds = (self.first_token_s or 0) * times_longer
            return self._replace(first_token_s=_two_digits(seconds, up=True) if tidy else seconds)
        speed = (self.user_tokens_per_s or 0) / times_longer
        return self._replace(user_tokens_per_s=_two_digits(speed, up=False) if tidy else speed)

    def figure(self, name: str) -> str:
        """Returns one target's figure, with its unit."""
        return units.show(getattr(self, name), "s" if name == "first_token_s" else "tokens/s")

    def wanted(self, name: str) -> str:
        """Returns one target, as a sentence names it."""
        figure = self.figure(name)
        return f"a first token within {figure}" if name == "first_token_s" else f"{figure} per user"


def _two_digits(figure: float, *, up: bool) -> float:
    power = math.floor(math.log10(figure)) - 1
    steps = figure / 10.0**power
    return float(f"{round_up(steps) if up else round_down(steps)}e{power}")
