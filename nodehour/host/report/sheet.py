"""The host part of a summary."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from nodehour.catalog import Catalog
from nodehour.host.bom import bom_for
from nodehour.host.pool import UNLISTED, Pool
from nodehour.host.report import fabric_findings, findings, lines, rules, tables
from nodehour.host.report import site_findings as deal_findings
from nodehour.host.report.shared_lines import add_shared_budgets, packing
from nodehour.host.shared_budgets import SharedBudgets
from nodehour.host.site import Site
from nodehour.result.summary import Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training.cluster import Cluster

HOST_CHAPTERS = (rules.HOST, rules.FABRIC, rules.SITE)
_HEADLINE = (rules.MACHINES.key, rules.RAM.key, rules.CORES.key, rules.POWER.key)
_HEADLINE_OF_BOTH = (rules.MACHINES.key, "host.training.machines", rules.RACKS.key, rules.POWER.key)
_HEADLINE_OF_SEVERAL = (rules.ALL_MACHINES.key, rules.ALL_GPUS.key, rules.RACKS.key, rules.POWER.key)
_KINDS_NAMED = 3


def host_sheet(site: Site, cluster: Cluster | None, upstream: Mapping[str, Sheet], catalog: Catalog) -> Sheet:
    """`upstream` holds the workloads' own sheets."""
    sheet = Worksheet("host")
    if cluster and cluster.run is None:
        text = "The training run has no size yet, so it has no machines."
        sheet.find("training_short", "conditional", text, "Mend that first, under Training.")
        if not site.workloads:
            return sheet.finish(text, gpus=None, headline=(), left_out=rules.LEFT_OUT)
    sections = [lines.Section(sheet, hosted, is_alone=len(site.workloads) == 1) for hosted in site.workloads]
    for section in sections:
        _fill(section, site, upstream)
    for section in sections:
        lines.add_fabric(section, site)
    lines.add_inputs(sheet, site)
    lines.add_site(sheet, site)
    bom = bom_for(site, catalog)
    deal_findings.check_software(sheet, site)
    deal_findings.check_site(sheet, site)
    deal_findings.check_bom(sheet, site, bom)
    sheet.tables |= {
        "budgets": partial(tables.budgets, site),
        "ram_parts": partial(tables.ram_parts, site),
        "servers": partial(tables.servers, site, catalog),
        "software": partial(tables.software, site),
        "racks": partial(tables.racks, site),
        "pools": partial(tables.pools, site),
        "services": partial(tables.services, site),
    }
    headline = _HEADLINE if len(sections) == 1 else _HEADLINE_OF_SEVERAL if site.serves_several else _HEADLINE_OF_BOTH
    finished = sheet.finish("", gpus=None, headline=headline, left_out=rules.LEFT_OUT)
    return replace(finished, answer=_answer(site, finished), bom=bom)


def _fill(section: lines.Section, site: Site, upstream: Mapping[str, Sheet]) -> None:
    lines.add_server(section)
    hosted, budgets = section.hosted, section.hosted.pool.budgets
    if isinstance(budgets, SharedBudgets):
        add_shared_budgets(section, budgets)
        load = packing(budgets, sum(each.pool.demand.machines for each in hosted.apart))
    else:
        lines.add_budgets(section)
        load = (
            section.named(_load(hosted.pool))
            if site.serves_several and hosted.pool.demand.workload == "serving"
            else _load(hosted.pool)
        )
    lines.add_fitting(section, site)
    findings.check_server(section)
    findings.check_workload(section, upstream)
    findings.check_resources(section)
    findings.check_speeds(section)
    fabric_findings.check_fabric(section)
    findings.check_racking(section, site)
    findings.compare_with_cluster(section, upstream[hosted.pool.demand.key], site)
    section.sheet.comparisons.append(load)


def _load(pool: Pool) -> str:
    budgets, model, gpu = pool.budgets, pool.demand.model_name, f"{pool.chip.name} GPU"
    if pool.demand.workload == "training":
        return f"Training {model} takes {units.count(pool.placement.gpus, gpu)}, {budgets.gpus} in a machine."
    runs = "part of a replica" if pool.placement.spans_machines else units.count(budgets.replicas, "replica")
    return (
        f"{'The busiest' if pool.machines > 1 else 'The'} machine runs {runs} of {model} on "
        f"{units.count(budgets.gpus, gpu)} for {units.count(budgets.users, 'user')}."
    )


def _answer(site: Site, sheet: Sheet) -> str:
    first, *others = site.pools
    servers = (
        _all_servers(site) if site.serves_several else " and ".join(_servers(pool, pool.systems) for pool in site.pools)
    )
    if too_hot := _beyond_a_rack(site):
        return f"The deal takes {servers}, but {too_hot}."
    if sheet.state == "insufficient":
        return f"{servers} will not do as stated."
    if site.serves_several:
        workloads = sum(len(pool.demand.members) for pool in site.pools)
        takes = f"{workloads} workloads {'take' if others else 'share'} {servers}"
    else:
        takes = f"{first.demand.title} takes {_servers(first, first.systems)}"
        takes += "".join(f" and {pool.demand.workload} takes {_servers(pool, pool.systems)}" for pool in others)
    if not site.equipment:
        return f"{takes}."
    about = "about " if sheet.results[rules.POWER.key].basis == "to_confirm" else ""
    return f"{takes}, in {units.count(site.rack_count, 'rack')} at {about}{units.show(site.kw, 'kW')}."


def _beyond_a_rack(site: Site) -> str | None:
    """No count of racks means anything while a stated limit cannot power one server."""
    hottest = max(filter(None, map(site.servers_of, site.pools)), key=lambda servers: servers.kw, default=None)
    if hottest is None or not site.host.stated("rack_kw") or within(hottest.kw, site.host.rack_kw):
        return None
    draws = ("about " if hottest.estimated else "") + units.show(hottest.kw, "kW")
    return f"one draws {draws}, and a rack has {units.show(site.host.rack_kw, 'kW')}"


def _all_servers(site: Site) -> str:
    kinds: dict[str, list[Pool]] = {}
    for pool in site.pools:
        kinds.setdefault(_servers(pool, 1), []).append(pool)
    if len(kinds) > _KINDS_NAMED:
        return f"{units.count(site.machines, 'machine')} of {len(kinds)} kinds"
    *rest, last = (_servers(pools[0], sum(pool.systems for pool in pools)) for pools in kinds.values())
    return f"{', '.join(rest)} and {last}" if rest else last


def _servers(pool: Pool, systems: int) -> str:
    server = pool.server
    noun = "system" if server.machines_per_system > 1 else "server"
    return units.count(systems, f"{pool.chip.name if server.id == UNLISTED else server.name} {noun}")
