"""A scenario's numbers: its workloads, the sites that they take, and the order for those."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.cost.payments import Payment, payments_for
from nodehour.cost.prices import Prices, prices_for
from nodehour.errors import InputError, quoted
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.encoding import Encoding
from nodehour.scenario.host import Host
from nodehour.scenario.training import Training
from nodehour.serving.sites import deploy_at_sites
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.uses import gpus_of, placed_together
from nodehour.workload import (
    ENCODING,
    GpuPool,
    Hosting,
    Kind,
    SizedWorkload,
    StatedMachines,
    StatedWorkload,
    WorkloadId,
    machines_of,
    workloads_of,
)
from nodehour.workload.sites import ONLY_SITE, SitePlace

if TYPE_CHECKING:
    from nodehour.cost.budget import BudgetCheck
    from nodehour.cost.order import Order
    from nodehour.host.bill.whole import Bill
    from nodehour.host.estate import Estate
    from nodehour.host.group import MachineGroup
    from nodehour.host.request import MachineRequest
    from nodehour.host.site import Site

Part = WorkloadId | Literal["host"]  # of a deal, with a state of its own
_OWN_ROWS = {"chips_sold", "custom_chips", "custom_terms", "custom_servers", "custom_parts", "custom_prices"}


def _train(training: Training | tuple[Training, ...], catalog: Catalog, hosting: Hosting) -> SizedWorkload:
    if isinstance(training, tuple):
        from nodehour.training.programme.sized import plan_programme

        return plan_programme(training, catalog, hosting)
    from nodehour.training.sized import train

    return train(training, catalog, hosting)


def _encode(workload: StatedWorkload, catalog: Catalog, hosting: Hosting) -> SizedWorkload:
    from nodehour.encoding.sized import size_encoding

    assert isinstance(workload.inputs, Encoding)
    return size_encoding(workload.inputs, workload.follows, catalog, hosting)


_SIZERS: Mapping[Kind, Callable[[Any, Catalog, Hosting], SizedWorkload]] = {
    "training": _train,
    "serving": deploy_at_sites,
    "encoding": _encode,
}


@dataclass(frozen=True)
class Sized:
    """The estate and the order are worked out when they are first read, since many pages show neither."""

    scenario: Scenario
    base_catalog: Catalog  # without the scenario's own rows
    prices: Prices
    stated: Mapping[WorkloadId, StatedMachines]
    workloads: Mapping[WorkloadId, SizedWorkload]
    cache: SizingCache
    kept_apart: Mapping[WorkloadId, str] = field(default_factory=dict)  # why each shares no replicas

    @property
    def catalog(self) -> Catalog:
        return self.prices.catalog

    @property
    def parts(self) -> list[Part]:
        return [*self.workloads, "host"] if self.scenario.host else [*self.workloads]

    @cached_property
    def payments(self) -> dict[WorkloadId, list[Payment]]:
        """Each workload's own rent, which does not depend on the site."""
        return {id: payments_for(workload, self.prices) for id, workload in self.workloads.items()}

    @cached_property
    def estate(self) -> "Estate":
        """Every site's machines. A deal that states no host has the same as one that states an empty host."""
        from nodehour.host.estate import Estate

        host, sites = self.scenario.host or Host(), self.scenario.sites
        if host.currency != self.prices.currency:
            host = host.model_copy(update={"currency": self.prices.currency})
        pools = [pool for each in self.workloads.values() for pool in each.pools]
        if sites is None:
            return Estate(host, None, (self._site(ONLY_SITE, host, pools),))
        built = (
            self._site(
                SitePlace(each.name, number),
                host.model_copy(update={"rack_kw": each.rack_kw}) if each.rack_kw else host,
                [pool for pool in pools if (pool.site or sites.job_site) == each.name],
            )
            for number, each in enumerate(sites.locations, 1)
        )
        return Estate(host, sites, tuple(built))

    def _site(self, place: SitePlace, host: Host, all_pools: list[GpuPool]) -> "Site":
        from nodehour.host.server_choice import on_chosen_server
        from nodehour.host.sharing import machine_groups, sets_of_pools
        from nodehour.host.site import Site
        from nodehour.host.software import stack_for

        catalog, share, as_stated, groups = self.catalog, self.scenario.share_machines, host.stated_json(), []
        empty = Site(host, stack_for(host, catalog), catalog, self.stated, share, place=place)

        def alone(request: "MachineRequest") -> "MachineGroup":
            pool, stated = request.pools[0], request.stated
            key, work = (f"{place.prefix}alone {pool.name}", pool.workload), partial(on_chosen_server, request)
            equal = as_stated, stated.path, stated.section, stated.workload.path, place
            return self.cache.result(key, work, equal=equal, same=[catalog, pool])

        for pools in sets_of_pools(all_pools, share=share):
            paths = [
                (each.path, each.section, each.workload.path) for each in (self.stated[pool.workload] for pool in pools)
            ]
            work = partial(machine_groups, [empty.request_for(pool) for pool in pools], alone)
            key = f"{place.prefix}machines {pools[0].name}", pools[0].workload
            groups += self.cache.result(key, work, equal=(as_stated, paths, place), same=[catalog, *pools])
        return empty.with_groups(groups)

    @cached_property
    def bill(self) -> "Bill":
        from nodehour.host.bill.whole import bill_for

        return bill_for(self.estate)

    @cached_property
    def order(self) -> "Order":
        from nodehour.cost.order import Order

        return Order(self.workloads, self.estate, self.bill if self.scenario.host else None, self.prices)

    @cached_property
    def budget(self) -> "BudgetCheck | None":
        """The check of the budget and the limit in kW. It is None with neither, which spares working out the order."""
        if not (self.prices.inputs.budget or self.prices.inputs.limit_kw):
            return None
        from nodehour.cost.budget import BudgetCheck

        return BudgetCheck(self.order)

    @cached_property
    def gpus_saved_by_sharing(self) -> int:
        """The GPUs that sharing replicas would save, where they are not yet shared."""
        if self.scenario.share_replicas or len(self.scenario.servings) < 2:
            return 0
        scenario = self.scenario.model_copy(update={"share_replicas": True})
        shared = work_out(scenario, self.base_catalog, self.cache.for_trial("share_replicas"))
        return gpus_of(self.workloads) - gpus_of(shared.workloads)

    def falls_short(self, part: Part) -> bool:
        """Returns whether the part is insufficient."""
        if self.budget and self.budget.falls_short(part):
            return True
        if part != "host":
            return any(self.workloads[part].shortfalls)
        from nodehour.host.shortfalls import estate_shortfalls

        return any(estate_shortfalls(self.estate))


def work_out(
    scenario: Scenario | Mapping[str, Any], catalog: Catalog | None = None, cache: SizingCache | None = None
) -> Sized:
    """Returns the scenario with its workloads sized. Every refusal is raised here, and none by a later step."""
    scenario, cache = read_scenario(scenario), cache or SizingCache()
    if not isinstance(catalog, Catalog | None):
        accepted = "what read_catalog(folder) returns, or None for the built-in one"
        raise InputError("catalog", f"got {quoted(catalog)}; accepted: {accepted}")
    given, own_rows = catalog or builtin_catalog(), scenario.model_dump_json(include=_OWN_ROWS, exclude_unset=True)
    catalog = cache.result(("catalog", None), partial(given.including, scenario), equal=own_rows, same=[given])
    listed = workloads_of(scenario)
    if scenario.host and not listed:
        raise InputError("host", "got a host with nothing to run; accepted beside training, serving or both")
    cache.keep_only(listed)
    prices, stated = prices_for(scenario.pricing, scenario.currency, catalog), machines_of(scenario, listed, catalog)
    workloads: dict[WorkloadId, SizedWorkload] = {}
    for id, (workload, _, _, hosting, _) in stated.items():
        work = partial(
            _SIZERS[id.kind], workload if id == ENCODING else workload.stages or workload.inputs, catalog, hosting
        )
        as_stated = [each.stated_json() for each in (*(workload.stages or [workload.inputs]), *workload.follows)]
        try:
            workloads[id] = cache.result(("workload", id), work, equal=(as_stated, hosting), same=[catalog])
        except InputError as error:
            raise InputError(workload.field(error.field), error.problem) from None
    placed, kept_apart = placed_together(scenario, workloads, stated, catalog, cache)
    return _at_rates_as_sent(Sized(scenario, given, prices, stated, placed, cache, kept_apart))


def _at_rates_as_sent(sized: Sized) -> Sized:
    """Returns a deal that was sent with its rates held, where the card has moved since. Any other follows the card."""
    scenario, prices = sized.scenario, sized.prices
    if not (scenario.sent and prices.inputs.card_rates) or prices.inputs.stated("keep_card_rates"):
        return sized
    if not any(
        prices.moved_on_card(each.pool.chip, each.term_hours) for own in sized.payments.values() for each in own
    ):
        return sized
    held = prices.inputs.model_copy(update={"keep_card_rates": True})
    return replace(sized, scenario=scenario.model_copy(update={"pricing": held}), prices=replace(prices, inputs=held))
