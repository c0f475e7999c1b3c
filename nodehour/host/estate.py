"""All of a deal's sites together, which is what is ordered and paid for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.host.group import MachineGroup
from nodehour.host.site import Site
from nodehour.scenario.host import Host
from nodehour.scenario.sites import Sites
from nodehour.workload import Footprint, GpuPool


@dataclass(frozen=True)
class Estate:
    """A deal that states no sites has one, with no name."""

    host: Host  # as stated, before any site's own power per rack
    inputs: Sites | None
    sites: tuple[Site, ...]

    def only(self, keeps: Callable[[GpuPool], bool]) -> "Estate":
        """Returns the estate that the machines behind some of the pools would make by themselves."""
        kept = replace(self, sites=tuple(site.only(keeps) for site in self.sites))
        return self if len(kept.groups) == len(self.groups) else kept

    @cached_property
    def groups(self) -> tuple[MachineGroup, ...]:
        return tuple(group for site in self.sites for group in site.groups)

    @property
    def in_use(self) -> list[Site]:
        """The sites that have machines."""
        return [site for site in self.sites if site.groups]

    @property
    def pools(self) -> list[GpuPool]:
        return [pool for site in self.sites for pool in site.pools]

    @property
    def machines(self) -> int:
        return sum(site.machines for site in self.sites)

    @property
    def gpus_fitted(self) -> int:
        return sum(site.gpus_fitted for site in self.sites)

    @cached_property
    def footprint(self) -> Footprint | None:
        """The racks and power of all the sites. It is None where the power of any is not known."""
        known = [site.footprint for site in self.in_use if site.footprint]
        if not known or len(known) < len(self.in_use):
            return None
        racks, kw, estimates = zip(*known, strict=True)
        return Footprint(sum(racks), sum(kw), any(estimates))
