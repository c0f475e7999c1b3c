"""The share of the peak that each site is sized for, and what is left of each workload when a site is lost."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from nodehour.scenario.sites import Sites
from nodehour.text.rounding import round_down, within
from nodehour.text.units import listed
from nodehour.workload.pool import GpuPool
from nodehour.workload.sized import SizedWorkload, pools_used_by
from nodehour.workload.stated import WorkloadId

_NAMES_IN_A_CLAUSE = 3


class SitePlace(NamedTuple):
    """A site's name and its number in the scenario's list. A deal's only site has no name."""

    name: str
    number: int

    @property
    def prefix(self) -> str:
        """What begins its keys and row ids. The first site has none, so prices typed for a lone site still hold."""
        return f"site/{self.number}/" if self.number > 1 else ""


SITE_PREFIX = r"site/\d+/"  # as a pattern
ONLY_SITE = SitePlace("", 1)


class SiteShare(NamedTuple):
    name: str
    share: float  # of the peak, which the site must be able to carry


def shares_of(sites: Sites) -> tuple[SiteShare, ...]:
    """Returns what each site is sized for: the more of its everyday load and its load once another site is lost."""
    first, *others = sites.names
    if sites.mode == "standby":
        return SiteShare(first, 1), *(SiteShare(name, sites.surviving_share) for name in others)
    share = max(1 / len(sites.names), sites.surviving_share / len(others))
    return tuple(SiteShare(name, share) for name in sites.names)


class Survival(NamedTuple):
    """What is left of one workload after the loss of one site."""

    workload: WorkloadId
    is_at_one_site: bool  # as training and batch work are, which no share is asked of
    times_carried: float | None  # how many times over the other sites carry its peak; None with no stated demand

    def outcome(self, *, of_several: bool = False) -> str:
        """Returns the verb and what follows it, such as "continues at 60% of its peak"."""
        times, s = self.times_carried, "" if of_several else "s"
        if times is None:
            return f"keep{s} running, with no stated demand to check"
        if within(1, times):
            return f"continue{s}"
        if not times:
            return f"{'pause' if self.is_at_one_site else 'stop'}{s}"
        percent = f"{round_down(100 * times)}%" if times >= 0.01 else "under 1%"
        return f"continue{s} at {percent} of {'their' if of_several else 'its'} peak"


class SiteLoss(NamedTuple):
    site: str
    surviving_share: float  # that is asked for
    survivals: tuple[Survival, ...]

    def is_survived_by(self, survival: Survival) -> bool | None:
        """Returns whether enough of the workload is left, or None where no share is asked or no demand is stated."""
        if survival.is_at_one_site or survival.times_carried is None:
            return None
        return within(self.surviving_share, survival.times_carried)

    @property
    def has_jobs(self) -> bool:
        """Whether the deal has training or batch work, at this site or another."""
        return any(each.is_at_one_site for each in self.survivals)

    @property
    def is_survived(self) -> bool:
        """Whether no workload is left with less than the share that is asked for."""
        return all(self.is_survived_by(each) is not False for each in self.survivals)

    def __str__(self) -> str:
        alike: dict[str, list[Survival]] = {}
        for each in sorted(self.survivals, key=lambda each: each.times_carried == 0):
            alike.setdefault(each.outcome(), []).append(each)
        clauses = [f"{_names(group)} {group[0].outcome(of_several=len(group) > 1)}" for group in alike.values()]
        joint = "; " if any("," in clause for clause in clauses) else ", "
        return f"Lose {self.site}: {joint.join(clauses) or 'nothing runs yet'}."


def _names(survivals: list[Survival]) -> str:
    names = [each.workload.name or each.workload.kind for each in survivals]
    if len(names) > _NAMES_IN_A_CLAUSE:
        names[_NAMES_IN_A_CLAUSE - 1 :] = [f"{len(names) - _NAMES_IN_A_CLAUSE + 1} more"]
    return listed(names)


def losses_of(sites: Sites | None, workloads: Mapping[WorkloadId, SizedWorkload]) -> tuple[SiteLoss, ...]:
    """Returns the loss of each site in turn. A deal with one site has none, and a workload with no size is left out."""
    if sites is None:
        return ()
    sized = {id: pools for id, each in workloads.items() if (pools := pools_used_by(each))}
    return tuple(
        SiteLoss(lost, sites.surviving_share, tuple(_survival(id, pools, lost, sites) for id, pools in sized.items()))
        for lost in sites.names
    )


def _survival(workload: WorkloadId, pools: Iterable[GpuPool], lost: str, sites: Sites) -> Survival:
    by_site = {pool.site: pool.times_carried for pool in pools}
    if "" in by_site:
        return Survival(workload, True, float(lost != sites.job_site))
    left = [times for site, times in by_site.items() if site != lost]
    return Survival(workload, False, None if None in left else sum(filter(None, left)))
