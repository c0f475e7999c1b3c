"""A deal sized again for each year's demand."""

from nodehour.cost.total_cost import TotalCost, Year
from nodehour.host.group import UNLISTED
from nodehour.scenario import Scenario
from nodehour.scenario.host import WorkloadMachines
from nodehour.scenario.scaling import with_demand_times
from nodehour.sizing.sized import Sized, work_out


def total_cost_of(sized: Sized) -> TotalCost:
    """Returns the deal's years. Raises InputError if a year's demand passes an input's limit."""
    shares, scenario = sized.prices.inputs.adoption_by_year, _on_the_same_servers(sized)
    orders = {1.0: sized.order}
    for share in shares:
        if share not in orders:
            cache = sized.cache.for_trial(f"demand × {share}")
            orders[share] = work_out(with_demand_times(scenario, share), sized.base_catalog, cache).order
    staff = max((each.staff or 0 for each in scenario.servings), default=0)
    return TotalCost(sized.order, [Year(share, orders[share]) for share in shares], staff or None)


def _on_the_same_servers(sized: Sized) -> Scenario:
    """Returns the scenario with its bill's servers stated, since machines that are bought are never exchanged."""
    scenario, host = sized.scenario, sized.scenario.host
    if host is None:
        return scenario
    for id, stated in sized.stated.items():
        groups = [
            each for each in sized.order.estate.groups if any(p.workload == id and not p.name for p in each.pools)
        ]
        servers = {group.server.id for group in groups}
        if id.kind != "serving" or stated.inputs.server or len(servers) != 1 or UNLISTED in servers:
            continue
        if stated.workload.is_first:
            host = host.model_copy(update={"server": servers.pop()})
        else:
            own = (host.machines_of(id.name) or WorkloadMachines(name=id.name)).model_copy(
                update={"server": servers.pop()}
            )
            host = host.model_copy(
                update={"workloads": (*(each for each in host.workloads if each.name != id.name), own)}
            )
    return scenario.model_copy(update={"host": host})
