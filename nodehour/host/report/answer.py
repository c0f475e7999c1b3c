"""The one sentence that heads the Host page."""

from collections.abc import Mapping, Sequence

from nodehour.catalog.chosen import NO_MODEL
from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.host.estate import Estate
from nodehour.host.group import UNLISTED, MachineGroup
from nodehour.host.shortfalls import site_shortfalls
from nodehour.host.site import Site
from nodehour.serving.deployment import Deployment
from nodehour.serving.report.answer import demand_served
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training.sized import SizedTraining
from nodehour.workload import Footprint, GpuPool, SizedWorkload, WorkloadId
from nodehour.workload.sized import is_service, pools_used_by

Workloads = Mapping[WorkloadId, SizedWorkload]
_KINDS_NAMED = 3


def site_answer(site: Site, workloads: Workloads) -> str:
    running = _running(workloads)
    serves_several = sum(map(is_service, workloads.values())) > 1
    each = [_servers(group, group.systems) for group in site.groups]
    servers = _all_servers(site.groups) if serves_several else " and ".join(each)
    if fault := _fault([site], servers):
        return fault
    if serves_several:
        takes = f"{_several(running, site.pools)} {'take' if site.groups[1:] else 'share'} {servers}"
    else:
        asked = (_asked(group.main_pool, workloads) for group in site.groups)
        takes = " and ".join(f"{what} takes {taken}" for what, taken in zip(asked, each, strict=True))
    return f"{takes[0].upper()}{takes[1:]}{_in_racks(site.footprint)}."


def estate_answer(estate: Estate, workloads: Workloads) -> str:
    sites, running = estate.in_use, _running(workloads)
    servers = _all_servers(estate.groups) + (f" at {len(sites)} sites" if sites[1:] else f" at {sites[0].place.name}")
    takes = f"{_several(running, estate.pools)} take" if running[1:] else f"{_asked(estate.pools[0], workloads)} takes"
    return _fault(sites, servers) or f"{takes[0].upper()}{takes[1:]} {servers}{_in_racks(estate.footprint)}."


def _running(workloads: Workloads) -> list[WorkloadId]:
    """Returns the workloads that have GPUs, with those that run on another's."""
    return [id for id, each in workloads.items() if pools_used_by(each)]


def _several(running: Sequence[WorkloadId], pools: Sequence[GpuPool]) -> str:
    """Returns the count of the workloads, with their model where they have only one."""
    name, *others = {pool.model_name for pool in pools}
    model = "" if others or name == NO_MODEL.name else f" on {name_in_a_sentence(name)}"
    return f"{len(running):,} workloads{model}"


def site_in_brief(site: Site) -> str:
    if not site.groups:
        return f"{site.place.name} has no machines, since nothing runs there."
    gpus = units.count(site.gpus_fitted, "GPU")
    return f"{site.place.name}: {_all_servers(site.groups)} with {gpus}{_in_racks(site.footprint)}."


def _asked(pool: GpuPool, workloads: Workloads) -> str:
    """Returns the work with the buyer's own figure, such as "serving Llama 3.3 70B to 2,000 staff"."""
    workload, kind = workloads[pool.workload], pool.workload.kind
    if pool.name:
        return f"its {pool.name}" if pool.exchanges_caches else f"{kind} {pool.name}"
    words = [kind, "" if pool.model_name == NO_MODEL.name else name_in_a_sentence(pool.model_name)]
    if isinstance(workload, Deployment):
        words.append(demand_served(workload.service))
    elif isinstance(workload, SizedTraining):
        words.append(workload.job.inputs.amount_in_words)
    return " ".join(filter(None, words))


def _in_racks(footprint: Footprint | None) -> str:
    if not footprint:
        return ""
    racks, kw, is_estimated = footprint
    return f", in {units.count(racks, 'rack')} at {'about ' * is_estimated}{units.show(kw, 'kW')}"


def _fault(sites: Sequence[Site], servers: str) -> str | None:
    """Returns the sentence for machines that fall short, or None."""
    if too_hot := next(filter(None, map(_beyond_a_rack, sites)), None):
        return f"The deal takes {servers}, but {too_hot}."
    return f"{servers} will not do as stated." if any(any(site_shortfalls(site)) for site in sites) else None


def _beyond_a_rack(site: Site) -> str | None:
    """Returns why no count of racks means anything, where a stated limit cannot power one server."""
    hottest = max((group.servers for group in site.groups if group.servers), key=lambda each: each.kw, default=None)
    if hottest is None or not site.host.stated("rack_kw") or within(hottest.kw, site.host.rack_kw):
        return None
    draws = ("about " if hottest.estimated else "") + units.show(hottest.kw, "kW")
    return f"one draws {draws}, and a rack{site.groups[0].at_site} has {units.show(site.host.rack_kw, 'kW')}"


def _all_servers(groups: Sequence[MachineGroup]) -> str:
    kinds: dict[str, list[MachineGroup]] = {}
    for group in groups:
        kinds.setdefault(_servers(group, 1), []).append(group)
    if len(kinds) > _KINDS_NAMED:
        return f"{units.count(sum(group.machines for group in groups), 'machine')} of {len(kinds)} kinds"
    *rest, last = (_servers(alike[0], sum(group.systems for group in alike)) for alike in kinds.values())
    return f"{', '.join(rest)} and {last}" if rest else last


def _servers(group: MachineGroup, systems: int) -> str:
    server = group.server
    noun = "system" if server.machines_per_system > 1 else "server"
    return units.count(systems, f"{group.chip.name if server.id == UNLISTED else server.name} {noun}")
