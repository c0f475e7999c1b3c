"""Other ways to do the same work, and the ones worth naming."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from nodehour.catalog import Chip
from nodehour.cost.prices import origin
from nodehour.explore.changes import Changes
from nodehour.scenario.host import Machines
from nodehour.scenario.pricing import Rate
from nodehour.text.rounding import within

_DEAREST = 3  # times the cheapest, since speed can always be bought


@dataclass(frozen=True, kw_only=True)
class Option:
    chip: Chip
    title: str
    outcome: str  # how fast, and how sure
    caveat: str = ""
    size: float  # what stands in for the cost where there is no price: GPU-hours, or GPUs
    cost: float | None
    rate: Rate | None
    amount_text: str
    pace: float  # as the chart shows it: days to finish, or tokens/s per user
    slowness: float
    safety: float  # from 0 to 1, and equal for options that are as safe as can be told
    will_do: bool
    in_use: bool
    changes: Changes
    cells: Mapping[str, str]  # its row in the table of chips

    @property
    def price_note(self) -> str:
        """The kind and date of any price but the user's own plain one."""
        rate = self.rate
        if rate is None or not (rate.as_of or rate.term or rate.kind != "reserved"):
            return ""
        return f"Price: {origin(rate)}." + ("" if rate.kind == "reserved" else " It is not a reserved rate.")

    @property
    def outdated_machine_inputs(self) -> Iterable[str]:
        """Those that were fixed for the old GPUs, and would not suit the new."""
        return Machines.model_fields if "chip" in self.changes else ("machines",)

    @property
    def can_be_taken_back(self) -> bool:
        return bool(self.rate and self.rate.kind == "spot")


@dataclass(frozen=True, kw_only=True)
class Options:
    found: Sequence[Option]
    chip: Chip
    pace_title: str
    size_title: str
    cost_title: str
    method: str
    cheapest_name: str = "Cheapest"

    @cached_property
    def is_priced(self) -> bool:
        """One chip's GPU-hours say nothing about another's, so only a price lets the ranking cross chips."""
        return any(option.cost for option in self.found if option.chip is self.chip)

    @cached_property
    def ranked(self) -> list[Option]:
        """The options that can be ranked, cheapest first."""
        rivals = (each for each in self.found if (each.cost if self.is_priced else each.chip is self.chip))
        return sorted(rivals, key=lambda each: (self.amount(each), each.slowness, -each.safety))

    def amount(self, option: Option) -> float:
        return option.cost if self.is_priced and option.cost else option.size

    @cached_property
    def frontier(self) -> list[Option]:
        """Those that will do and that no other beats on both cost and speed."""
        front: list[Option] = []
        for option in self.ranked:
            if option.will_do and (not front or not within(front[-1].slowness, option.slowness)):
                front.append(option)
        return front

    @cached_property
    def picks(self) -> dict[str, Option]:
        if not self.frontier:
            return {}
        sound = (each for each in self.ranked if each.will_do)
        safest = max(sound, key=lambda each: (not each.can_be_taken_back, each.safety))
        cheapest = self.frontier[0]
        most = max([_DEAREST * self.amount(cheapest), *(self.amount(each) for each in self.ranked if each.in_use)])
        *_, fastest = (each for each in self.frontier if within(self.amount(each), most))
        return {self.cheapest_name: cheapest, "Fastest": fastest, "Safest": safest}

    @cached_property
    def named(self) -> list[tuple[str, Option]]:
        """The picks, each once: "Cheapest and safest"."""
        named = []
        for option in {id(pick): pick for pick in self.picks.values()}.values():
            *names, last = (name.lower() for name, pick in self.picks.items() if pick is option)
            named.append((f"{', '.join(names)} and {last}".removeprefix(" and ").capitalize(), option))
        return named

    @cached_property
    def listed(self) -> list[Option]:
        """The ranked ones, in their order, and then the best of each chip that is not among them."""
        return [*self.ranked, *(each for each in self.by_chip if all(each is not other for other in self.ranked))]

    @cached_property
    def by_chip(self) -> list[Option]:
        """The cheapest on each chip, or where none will do the nearest."""
        best: dict[str, Option] = {}
        for option in sorted(self.found, key=lambda each: (not each.will_do, not each.cost, each.cost or each.size)):
            best.setdefault(option.chip.id, option)
        order = {option.chip.id: place for place, option in enumerate(self.found)}
        return sorted(best.values(), key=lambda each: (not each.cost, each.cost, order[each.chip.id]))
