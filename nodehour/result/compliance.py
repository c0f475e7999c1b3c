"""The compliance table: each requirement of each use and of the deal, our answer, and whether it is met."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from nodehour.text import units

Outcome = Literal["met", "likely", "unchecked", "not_met"]
OUTCOME_WORDS: Mapping[Outcome, str] = {
    "met": "Met",
    "likely": "Likely met",
    "unchecked": "Not checked",
    "not_met": "Not met",
}  # from best to worst
DEMAND, FIRST_TOKEN, USER_SPEED, BATCH_WINDOW = "Demand", "First token", "Speed per user", "Batch window"


class Check(NamedTuple):
    topic: str
    requirement: str
    answer: str
    outcome: Outcome


class UseChecks(NamedTuple):
    """One use's checks. Its GPUs are its share of any that it shares, and its rent is per month."""

    name: str
    model: str
    gpus: float
    share_of_cost: float | None  # None where the uses are on several chips, and not all have a rate
    rent: float | None
    checks: Sequence[Check]

    @property
    def outcome(self) -> Outcome:
        return max((each.outcome for each in self.checks), key=list(OUTCOME_WORDS).index, default="met")


class Compliance(NamedTuple):
    """The uses add up to all the GPUs that serve, so spares that a site adds are among them, with no checks."""

    uses: Sequence[UseChecks]
    of_the_deal: Sequence[Check]
    currency: str

    @property
    def checks(self) -> list[Check]:
        return [*(check for use in self.uses for check in use.checks), *self.of_the_deal]

    @property
    def gpus(self) -> int:
        return round(sum(use.gpus for use in self.uses))

    @property
    def rent(self) -> float | None:
        rents = [use.rent for use in self.uses]
        return None if None in rents else sum(filter(None, rents))

    @property
    def in_brief(self) -> str:
        """Returns a sentence such as "Of 12 requirements, 9 are met, 2 are likely met and 1 is not met"."""
        outcomes = [each.outcome for each in self.checks]
        *rest, last = (
            f"{times:,} {'is' if times == 1 else 'are'} {words.lower()}"
            for outcome, words in OUTCOME_WORDS.items()
            if (times := outcomes.count(outcome))
        )
        return f"Of {units.count(len(outcomes), 'requirement')}, {' and '.join(filter(None, (', '.join(rest), last)))}."

    def to_dict(self) -> dict[str, Any]:
        uses = [{**use._asdict(), "checks": [each._asdict() for each in use.checks]} for use in self.uses]
        return {"uses": uses, "deal": [each._asdict() for each in self.of_the_deal], "currency": self.currency}
