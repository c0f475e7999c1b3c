"""The host part of a summary."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from nodehour.catalog.chosen import NO_MODEL
from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.host.bill.whole import Bill
from nodehour.host.group import UNLISTED, MachineGroup
from nodehour.host.report import fabric_findings, findings, lines, pool_findings, rules, site_findings, tables
from nodehour.host.report.budget_lines import add_budgets, what_it_runs
from nodehour.host.shortfalls import site_shortfalls
from nodehour.host.site import Site
from nodehour.result.summary import Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.workload import SizedWorkload, WorkloadId

HOST_CHAPTERS = (rules.HOST, rules.FABRIC, rules.SITE)
_HEADLINE = (rules.MACHINES.key, rules.RAM.key, rules.CORES.key, rules.POWER.key)
_HEADLINE_OF_SEVERAL = (rules.ALL_MACHINES.key, rules.ALL_GPUS.key, rules.RACKS.key, rules.POWER.key)
_KINDS_NAMED = 3


def host_sheet(site: Site, bill: Bill, workloads: Mapping[WorkloadId, SizedWorkload]) -> Sheet:
    sheet = check_host(site, lambda: bill, workloads)
    if not site.groups:
        return sheet.finish(
            pool_findings.has_no_size(next(iter(workloads))), gpus=None, headline=(), left_out=rules.LEFT_OUT
        )
    sections = _sections(sheet, site)
    for section in sections:
        lines.add_server(section)
        add_budgets(section)
        lines.add_fitting(section)
        runs, is_named = what_it_runs(section.group), site.serves_several and len(section.group.pools) == 1
        sheet.comparisons.append(section.named(runs) if is_named and section.group.serves else runs)
    for section in sections:
        lines.add_fabric(section)
    lines.add_inputs(sheet, site)
    lines.add_site(sheet, site)
    for table in (
        tables.budgets,
        tables.ram_parts,
        tables.servers,
        tables.software,
        tables.racks,
        tables.pools,
        tables.services,
    ):
        sheet.tables[table.__name__] = partial(table, site)
    headline: tuple[str, ...] = _HEADLINE
    if len(sections) > 1:
        each = (*(section.key(rules.MACHINES.key) for section in sections[:2]), rules.RACKS.key, rules.POWER.key)
        headline = _HEADLINE_OF_SEVERAL if site.serves_several else each
    return replace(sheet.finish(_answer(site), gpus=None, headline=headline, left_out=rules.LEFT_OUT), bom=bill.bom)


def check_host(site: Site, bill: Callable[[], Bill], workloads: Mapping[WorkloadId, SizedWorkload]) -> Worksheet:
    """Returns a worksheet with the host's findings and questions alone, which is all that the trial of a fix reads."""
    sheet = Worksheet("host")
    for id, workload in workloads.items():
        if not workload.pools:
            advice = f"Mend that first, under {id.kind.capitalize()}."
            sheet.find(f"{id.kind}_short", "conditional", pool_findings.has_no_size(id), advice)
    for section in _sections(sheet, site):
        findings.check_server(section)
        pool_findings.check_pools(section, site, workloads)
        findings.check_resources(section)
        findings.check_speeds(section)
        fabric_findings.check_fabric(section)
        findings.check_racking(section)
        pool_findings.check_job(section)
    if site.groups:
        site_findings.check_software(sheet, site)
        site_findings.check_site(sheet, site)
        if site.host.overrides or site.host.extra_rows:
            site_findings.check_bom(sheet, site, bill().bom)
    return sheet


def _sections(sheet: Worksheet, site: Site) -> list[lines.Section]:
    return [lines.Section(sheet, group, is_alone=len(site.groups) == 1) for group in site.groups]


def _answer(site: Site) -> str:
    first, *others = site.groups
    each = [_servers(group, group.systems) for group in site.groups]
    servers = _all_servers(site) if site.serves_several else " and ".join(each)
    if too_hot := _beyond_a_rack(site):
        return f"The deal takes {servers}, but {too_hot}."
    if any(site_shortfalls(site)):
        return f"{servers} will not do as stated."
    if site.serves_several:
        workloads = len({pool.workload for pool in site.pools})
        verb = "takes" if workloads == 1 else "take" if others else "share"
        takes = f"{units.count(workloads, 'workload')} {verb} {servers}"
    else:
        titles = [first.title, *map(tables.title_in_a_sentence, others)]
        if not others and first.main_pool.model_name != NO_MODEL.name:
            titles[0] += f" {name_in_a_sentence(first.main_pool.model_name)}"
        takes = " and ".join(f"{title} takes {taken}" for title, taken in zip(titles, each, strict=True))
    if not site.footprint:
        return f"{takes}."
    racks, kw, is_estimated = site.footprint
    return f"{takes}, in {units.count(racks, 'rack')} at {'about ' * is_estimated}{units.show(kw, 'kW')}."


def _beyond_a_rack(site: Site) -> str | None:
    """Returns why no count of racks means anything, where a stated limit cannot power one server."""
    hottest = max((group.servers for group in site.groups if group.servers), key=lambda each: each.kw, default=None)
    if hottest is None or not site.host.stated("rack_kw") or within(hottest.kw, site.host.rack_kw):
        return None
    draws = ("about " if hottest.estimated else "") + units.show(hottest.kw, "kW")
    return f"one draws {draws}, and a rack has {units.show(site.host.rack_kw, 'kW')}"


def _all_servers(site: Site) -> str:
    kinds: dict[str, list[MachineGroup]] = {}
    for group in site.groups:
        kinds.setdefault(_servers(group, 1), []).append(group)
    if len(kinds) > _KINDS_NAMED:
        return f"{units.count(site.machines, 'machine')} of {len(kinds)} kinds"
    *rest, last = (_servers(alike[0], sum(group.systems for group in alike)) for alike in kinds.values())
    return f"{', '.join(rest)} and {last}" if rest else last


def _servers(group: MachineGroup, systems: int) -> str:
    server = group.server
    noun = "system" if server.machines_per_system > 1 else "server"
    return units.count(systems, f"{group.chip.name if server.id == UNLISTED else server.name} {noun}")
