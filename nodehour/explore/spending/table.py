"""A row for each server that has a price: how many the budget buys, and what they can do."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

from nodehour.catalog.chosen import choose_model
from nodehour.errors import InputError
from nodehour.explore.spending import capacities
from nodehour.explore.spending.capacities import MonthOfTraining
from nodehour.explore.spending.orders import PricedOrder, most_within, priced_order
from nodehour.explore.spending.prices import Build, Quote, builds_on_offer, own_quotes, public_quotes
from nodehour.result.summary import Fix
from nodehour.scenario.dotted import value_at, with_changes
from nodehour.scenario.messages import validated
from nodehour.scenario.pricing import Pricing
from nodehour.scenario.serving import Serving
from nodehour.scenario.training import METHODS, Training
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan
from nodehour.sizing.sized import Sized, work_out
from nodehour.text.rounding import within
from nodehour.workload import WorkloadId

Result = TypeVar("Result")
# These stand in for a kind of work that the deal lacks.
USUAL_SERVING: dict[str, Any] = {"model": "meta-llama/Llama-3.3-70B-Instruct", "preset": "chat"}
USUAL_TRAINING: dict[str, Any] = {"parameters": 8e9, "tokens": 100e9}
# With these, a count of servers is no longer one workload's own at one site.
_JOINS_HARDWARE = ("sites", "share_replicas")


class Capacity(NamedTuple):
    full_fine_tune: float | None  # parameters
    lora_fine_tune: float | None
    month: MonthOfTraining | None
    plan: ServingPlan | None

    @property
    def load_served(self) -> float:
        plan = self.plan
        return plan.choice.most_load(plan.targets, plan.service.inputs.confidence) if plan else 0


class Row(NamedTuple):
    build: Build
    quote: Quote
    order: PricedOrder | None  # None where not one is within the limits
    one_more: PricedOrder | None
    binds: tuple[str, ...]  # the limits that one more would pass: `budget`, `power` or both
    capacity: Capacity | None
    is_in_use: bool

    @property
    def adoption(self) -> Fix:
        assert self.order, "something is bought"
        text = f"{self.order.quantity:,} × {self.build.title}, at {self.order.priced_by}."
        return Fix(text, self.order.changes)


class Spending(NamedTuple):
    rows: list[Row]  # most work first
    unpriced: list[Build]
    refused: dict[str, str]  # why the deal cannot be put on a server, by its title
    served: str  # the work that the capacities are for
    trained: str
    limits: Pricing  # in the deal's currency
    has_other_workloads: bool
    can_be_adopted: bool = True


def can_be_counted(sized: Sized, id: WorkloadId) -> bool:
    workload = sized.workloads[id]
    if isinstance(workload, Deployment):
        return not workload.is_batch_work
    return id.kind == "training" and bool(workload.pools)


def spending(sized: Sized, id: WorkloadId) -> Spending:
    """Returns what the budget buys for this workload, with the rest of the deal as it stands."""
    stated = sized.scenario.as_stated()
    if not any(map(stated.get, _JOINS_HARDWARE)):
        return _Search(sized, id).result()
    kept = {name: value for name, value in stated.items() if name in ("chips_sold", "pricing") or "custom_" in name}
    own = value_at(stated, "training" if id.kind == "training" else sized.stated[id].workload.path)
    alone = with_changes(kept, {id.kind: own, "pricing.currency": sized.prices.currency})
    return _Search(work_out(alone, sized.base_catalog), id).result()._replace(can_be_adopted=False)


class _Search:
    def __init__(self, sized: Sized, id: WorkloadId) -> None:
        self.sized, self.id, self.catalog = sized, id, sized.catalog
        self.stated = sized.scenario.as_stated()
        stated = sorted((each.workload for each in sized.stated.values()), key=lambda each: each.id != id)
        servings = [
            each.inputs for each in stated if isinstance(each.inputs, Serving) and can_be_counted(sized, each.id)
        ]
        runs = [each.inputs for each in stated if isinstance(each.inputs, Training) and not each.stages]
        runs = [each for each in runs if each.has_model]
        self.serving = servings[0] if servings else validated(Serving, USUAL_SERVING)
        self.training = runs[0] if runs else validated(Training, USUAL_TRAINING)
        self.is_stated = {"serving": bool(servings), "training": bool(runs)}
        # Many servers hold the same GPUs.
        self._known: dict[tuple[str, str, int, int], Any] = {}

    def result(self) -> Spending:
        rows, unpriced, refused = [], [], {}
        for build in builds_on_offer(self.catalog):
            try:
                found = list(self._rows(build))
            except InputError as error:
                refused[build.title] = error.problem
                continue
            rows += found
            unpriced += [build] * (not found)
        use = f" for {self.serving.preset}" if self.serving.preset else ""
        method = self.training.method
        served = self._named(self.serving, "serving", use)
        trained = self._named(self.training, "training", f" with {METHODS[method]}" * (method != "full"))
        limits = self.sized.prices.inputs.model_copy(update={"currency": self.sized.prices.currency})
        rows.sort(key=self._rank)
        return Spending(rows, unpriced, refused, served, trained, limits, len(self.sized.workloads) > 1)

    def _named(self, inputs: Serving | Training, kind: str, how: str) -> str:
        return choose_model(inputs, self.catalog, kind).title + how + " (a default)" * (not self.is_stated[kind])

    def _rank(self, row: Row) -> tuple[float, float]:
        if not (row.capacity and row.order):
            return 1, row.one_more.price if row.one_more else 0
        month = row.capacity.month
        work = row.capacity.load_served if self.id.kind == "serving" else month.predicted.value if month else 0
        return -work, row.order.price

    def _rows(self, build: Build) -> Iterator[Row]:
        """Yields the row at the user's own price, or else one for each public price."""
        own = (self._row(build, quote) for quote in own_quotes(build, self.sized))
        if row := next(filter(None, own), None):
            yield row
        else:
            yield from filter(None, (self._row(build, quote) for quote in public_quotes(build, self.sized)))

    def _row(self, build: Build, quote: Quote) -> Row | None:
        def order_for(quantity: int) -> PricedOrder | None:
            inputs = self._inputs(build, quantity * build.gpus)
            return priced_order(self.sized, self.id, build, quantity, quote, inputs)

        limits = self.sized.prices.inputs
        order, one_more = most_within(limits, build, order_for)
        if not (order or one_more):
            return None
        shares = one_more.shares_of(limits) if one_more else {}
        binds = tuple(name for name, share in shares.items() if not within(share, 1))
        capacity = self._once(self._capacity, build, order.quantity * build.gpus) if order else None
        is_in_use = order and all(value_at(self.stated, name) == value for name, value in order.changes.items())
        return Row(build, quote, order, one_more, binds, capacity, bool(is_in_use))

    def _once(self, work: Callable[[Build, int], Result], build: Build, gpus: int) -> Result:
        key = work.__name__, build.chip.id, build.gpus_per_machine, gpus
        if key not in self._known:
            self._known[key] = work(build, gpus)
        return cast(Result, self._known[key])

    def _inputs(self, build: Build, gpus: int) -> dict[str, Any]:
        if self.id.kind == "training":
            return capacities.training_changes(build, gpus)
        return self._once(self._serving_changes, build, gpus)

    def _serving_changes(self, build: Build, gpus: int) -> dict[str, Any]:
        return capacities.serving_changes(self.serving, build, gpus, self.catalog)

    def _capacity(self, build: Build, gpus: int) -> Capacity:
        return Capacity(
            capacities.largest_fine_tune("full", build, gpus, self.catalog),
            capacities.largest_fine_tune("lora", build, gpus, self.catalog),
            capacities.month_of_training(self.training, build, gpus, self.catalog),
            capacities.plan_on(self.serving, build, self._once(self._serving_changes, build, gpus), self.catalog),
        )
