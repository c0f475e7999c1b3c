"""One serving workload at several sites, each planned for the load that it must carry."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from nodehour.catalog import Catalog
from nodehour.errors import InputError
from nodehour.scenario.scaling import DEMAND_FIELDS, serving_with_demand_times
from nodehour.scenario.serving import Serving
from nodehour.serving.deployment import Deployment, deploy
from nodehour.serving.monthly_use import monthly_tokens
from nodehour.serving.replica.load import Load, load_of
from nodehour.text.rounding import round_down, round_up
from nodehour.workload import GpuPool, Hosting, MonthlyTokens, Shortfall, SiteShare

HARDWARE_FIELDS = ("gpus", "replicas")
DIVIDED_FIELDS = (*DEMAND_FIELDS, *HARDWARE_FIELDS)  # of which each site has a part


@dataclass(frozen=True)
class SitedDeployment(Deployment):
    """Its service has the whole demand, and its GPUs and pools are all the sites'. Its plan is the first site's."""

    sites: tuple[SiteShare, ...]
    deployments: tuple[Deployment, ...]  # at each of those

    @property
    def at_each_site(self) -> tuple[Deployment, ...]:
        return self.deployments

    @property
    def gpus(self) -> int:
        return sum(each.gpus for each in self.deployments)

    def with_inputs(self, serving: Serving, catalog: Catalog) -> Deployment:
        return deploy_at_sites(serving, catalog, Hosting(sites=self.sites))

    @cached_property
    def times_carried(self) -> tuple[float | None, ...]:
        """How many times over each site carries the whole peak, or None where no demand is stated."""
        return tuple(_times_carried(each, self.service.load) for each in self.deployments)

    @cached_property
    def monthly_tokens(self) -> MonthlyTokens | None:
        month = monthly_tokens(self.service, self.plan)
        if month is None or self.plan is None or self.service.wanted_tokens_per_s:
            return month
        # With no rate stated, the month follows from the users of the plan, which is the first site's.
        users = self.service.load.users
        times = users / self.plan.load.size if users else 1 / self.sites[0].share
        peak = month.peak_tokens_per_s
        totals = month.tokens_in.times(times), month.tokens_out.times(times)
        return MonthlyTokens(*totals, peak and peak.times(times), month.cached_share)

    @cached_property
    def shortfalls(self) -> tuple[Shortfall, ...]:
        return tuple(dict.fromkeys(each for there in self.deployments for each in there.shortfalls))

    @cached_property
    def pools(self) -> tuple[GpuPool, ...]:
        return tuple(
            replace(pool, site=site.name, times_carried=times)
            for site, there, times in zip(self.sites, self.deployments, self.times_carried, strict=True)
            for pool in there.pools
        )


def deploy_at_sites(serving: Serving, catalog: Catalog, hosting: Hosting) -> Deployment:
    """Returns the workload at the sites that `hosting` names, or as a plain deployment where it names none."""
    sites = hosting.sites
    if not sites:
        return deploy(serving, catalog, hosting)

    @cache
    def planned(share: float, **hardware: int | None) -> Deployment:
        # Users that follow from staff or a rate are rounded up, and the share is of that whole number.
        times = round_up(share * users) / users if (users := load_of(serving).users) else share
        return deploy(serving_with_demand_times(serving, times).model_copy(update=hardware), catalog, hosting)

    hardware: dict[str, Sequence[int]] = {}
    if serving.replicas:
        hardware["replicas"] = _dealt("replicas", serving.replicas, sites)
    if serving.gpus:
        replica = planned(sites[0].share, gpus=None, replicas=None).placement.gpus_per_replica
        hardware["gpus"] = _dealt("gpus", serving.gpus, sites, replica if serving.gpus >= replica * len(sites) else 1)
    deployments = tuple(
        planned(site.share, **{name: counts[place] for name, counts in hardware.items()})
        for place, site in enumerate(sites)
    )
    first = deployments[0]
    stated = {name: getattr(serving, name) for name in (*DIVIDED_FIELDS, "request_log") if serving.stated(name)}
    whole = first.service.with_inputs(**stated)
    return SitedDeployment(
        service=whole._replace(load=load_of(whole.inputs)),
        desk=first.desk,
        plan=first.plan,
        period=first.period,
        site_adds_spares=first.site_adds_spares,
        is_for_hosts_machines=first.is_for_hosts_machines,
        sites=sites,
        deployments=deployments,
    )


def _dealt(field: str, stated: int, sites: Sequence[SiteShare], unit: int = 1) -> list[int]:
    """Returns stated hardware dealt among the sites in whole units, as their shares ask, and at least one each."""
    units, rest = divmod(stated, unit)
    if units < len(sites):
        accepted = f"at least {len(sites)}, since it counts all {len(sites)} sites together"
        raise InputError(f"serving.{field}", f"got {stated:,}; accepted: {accepted}")
    all_shares = sum(each.share for each in sites)
    counts = [max(1, round_down((units - len(sites)) * each.share / all_shares)) for each in sites]
    for _ in range(units - sum(counts)):
        counts[min(range(len(sites)), key=lambda place: counts[place] / sites[place].share)] += 1
    return [count * unit + rest * (place == 0) for place, count in enumerate(counts)]


def _times_carried(there: Deployment, whole: Load) -> float | None:
    """Returns what one site's working replicas carry within the targets, as a multiple of the whole peak."""
    plan, desk = there.plan, there.desk
    if any(each.resource in ("layout", "speed", "gpus") for each in there.shortfalls):
        return 0
    if not there.follows_demand:
        return None
    if plan is None:
        return desk.placement.replicas * (desk.replica_tokens_per_s or 0) / (whole.tokens_per_s or 1)
    if not plan.speed:
        return 0
    end = plan.service.inputs.confidence
    if whole.users or whole.is_rate:
        return plan.choice.times_carried(whole, plan.targets, end)
    return plan.most_tokens_per_s(end) / (whole.tokens_per_s or 1)
