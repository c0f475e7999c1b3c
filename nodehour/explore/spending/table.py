"""A row for each server that has a price: how many the budget buys, and what they can do."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar, cast

from nodehour.catalog.chosen import choose_model
from nodehour.errors import InputError
from nodehour.explore.spending import capacities
from nodehour.explore.spending.capacities import MonthOfTraining
from nodehour.explore.spending.orders import PricedOrder, most_within, on_machines, priced_order
from nodehour.explore.spending.prices import Build, Quote, builds_on_offer, own_quotes, public_quotes
from nodehour.result.summary import Fix
from nodehour.scenario.dotted import value_at
from nodehour.scenario.host import Machines
from nodehour.scenario.messages import validated
from nodehour.scenario.pricing import Pricing
from nodehour.scenario.scaling import has_demand, with_demand_times
from nodehour.scenario.serving import Serving
from nodehour.scenario.training import METHODS, Training
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.sized import Sized
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.workload import WorkloadId

Result = TypeVar("Result")
# These stand in for a kind of work that the deal lacks.
USUAL_SERVING: dict[str, Any] = {"model": "meta-llama/Llama-3.3-70B-Instruct", "preset": "chat"}
USUAL_TRAINING: dict[str, Any] = {"parameters": 8e9, "tokens": 100e9}
# The multiples of a deal's demand that are tried: steps of about a tenth, from a hundredth to a thousand.
_DEMANDS = tuple(units.significant(1.1**step, 2) for step in range(-48, 73))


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
    is_in_use: bool = False
    demand: float = 0  # the multiple of the deal's that it is sized for, where the servers follow from that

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
    is_by_demand: bool


def obstacle(sized: Sized, id: WorkloadId) -> str | None:
    """Returns why there are no rows for this workload, if there can be none."""
    if _is_by_demand(sized, id):
        has_some = any(map(has_demand, sized.scenario.servings))
        return (
            None if has_some else "State the demand: at several sites, or on shared replicas, servers follow from it."
        )
    if _can_be_counted(sized, id):
        return None
    return "Servers are counted for a training run that has a size, or for a model that answers requests as they come."


def _can_be_counted(sized: Sized, id: WorkloadId) -> bool:
    workload = sized.workloads[id]
    if isinstance(workload, Deployment):
        return not workload.is_batch_work
    return id.kind == "training" and bool(workload.pools)


def _is_by_demand(sized: Sized, id: WorkloadId) -> bool:
    """Returns whether the workload has no count of servers of its own, since sites or other uses have a part in it."""
    scenario = sized.scenario
    return id.kind == "serving" and bool(scenario.sites or (scenario.share_replicas and scenario.servings[1:]))


def spending(sized: Sized, id: WorkloadId) -> Spending:
    """Returns what the budget buys for this workload, or else for all serving, with the rest of the deal as it is."""
    return _Search(sized, id).result()


class _Search:
    def __init__(self, sized: Sized, id: WorkloadId) -> None:
        self.sized, self.id, self.catalog = sized, id, sized.catalog
        self.stated, self.is_by_demand = sized.scenario.as_stated(), _is_by_demand(sized, id)
        stated = sorted((each.workload for each in sized.stated.values()), key=lambda each: each.id != id)
        servings = [
            each.inputs for each in stated if isinstance(each.inputs, Serving) and _can_be_counted(sized, each.id)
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
        has_others = len(self.sized.workloads) > (len(self.sized.scenario.servings) if self.is_by_demand else 1)
        return Spending(rows, unpriced, refused, served, trained, limits, has_others, self.is_by_demand)

    def _named(self, inputs: Serving | Training, kind: str, how: str) -> str:
        return choose_model(inputs, self.catalog, kind).title + how + " (a default)" * (not self.is_stated[kind])

    def _rank(self, row: Row) -> tuple[float, float]:
        if not row.order:
            return 1, row.one_more.price if row.one_more else 0
        if not row.capacity:
            return -row.demand * (not row.order.falls_short), row.order.price
        month = row.capacity.month
        work = row.capacity.load_served if self.id.kind == "serving" else month.predicted.value if month else 0
        return -work, row.order.price

    def _rows(self, build: Build) -> Iterator[Row]:
        """Yields the row at the user's own price, or else one for each public price."""
        row_at = partial(self._row_by_demand if self.is_by_demand else self._row_by_count, build)
        if row := next(filter(None, map(row_at, own_quotes(build, self.sized))), None):
            yield row
        else:
            yield from filter(None, map(row_at, public_quotes(build, self.sized)))

    def _row_by_count(self, build: Build, quote: Quote) -> Row | None:
        sized, id = self.sized, self.id

        def order_for(quantity: int) -> PricedOrder | None:
            path, inputs = sized.stated[id].workload.path, self._inputs(build, quantity * build.gpus)
            changes = {f"{path}.{name}": value for name, value in inputs.items()}
            changes |= on_machines(sized, id, build, quantity)
            return priced_order(sized, sized.scenario, changes, [id], build, quote, self._cache(build, quantity))

        order, one_more = most_within(sized.prices.inputs, build, order_for)
        if not (order or one_more):
            return None
        capacity = self._once(self._capacity, build, order.quantity * build.gpus) if order else None
        is_in_use = order and all(value_at(self.stated, name) == value for name, value in order.changes.items())
        return Row(build, quote, order, one_more, self._passed(one_more), capacity, bool(is_in_use))

    def _row_by_demand(self, build: Build, quote: Quote) -> Row | None:
        """Returns the row for the most demand that is within the limits, with all serving on this server."""
        sized = self.sized
        servings = {id: each.workload for id, each in sized.stated.items() if id.kind == "serving"}
        changes: dict[str, Any] = dict.fromkeys(f"host.{name}" for name in (*Machines.model_fields, "workloads"))
        changes["host.server"] = build.server.id
        for each in servings.values():
            is_resized = isinstance(each.inputs, Serving) and has_demand(each.inputs)
            freed = (*capacities.SERVING_SHAPE, *["gpus"] * is_resized)
            changes |= {f"{each.path}.{name}": None for name in freed} | {f"{each.path}.chip": build.chip.id}

        @cache
        def order_for(step: int) -> PricedOrder | None:
            try:
                scenario = with_demand_times(sized.scenario, _DEMANDS[step])
                return priced_order(sized, scenario, changes, servings, build, quote, self._cache(build, step))
            except InputError:
                if not step:
                    raise
                return None  # so much demand is past an input's limit

        def is_too_much(step: int) -> bool:
            return order_for(step) is None or bool(self._passed(order_for(step)))

        if is_too_much(0):
            return order_for(0) and Row(build, quote, None, order_for(0), self._passed(order_for(0)), None)
        step = bisect_left(range(len(_DEMANDS)), True, 1, key=is_too_much) - 1
        one_more = order_for(step + 1) if step + 1 < len(_DEMANDS) else None
        return Row(build, quote, order_for(step), one_more, self._passed(one_more), None, demand=_DEMANDS[step])

    def _passed(self, order: PricedOrder | None) -> tuple[str, ...]:
        """Returns the limits that the order is over."""
        shares = order.shares_of(self.sized.prices.inputs) if order else {}
        return tuple(name for name, share in shares.items() if not within(share, 1))

    def _once(self, work: Callable[[Build, int], Result], build: Build, gpus: int) -> Result:
        key = work.__name__, build.chip.id, build.gpus_per_machine, gpus
        if key not in self._known:
            self._known[key] = work(build, gpus)
        return cast(Result, self._known[key])

    def _cache(self, build: Build, size: int) -> SizingCache:
        """Returns the cache for one size of order, which servers with the same GPUs share."""
        return self._once(lambda *_: self.sized.cache.branch(), build, size)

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
