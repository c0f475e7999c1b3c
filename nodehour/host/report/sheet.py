"""The host part of a summary, for one site."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

from nodehour.host.bill.whole import Bill
from nodehour.host.report import fabric_findings, findings, lines, pool_findings, rules, site_findings, tables
from nodehour.host.report.answer import site_answer
from nodehour.host.report.budget_lines import add_budgets, what_it_runs
from nodehour.host.site import Site
from nodehour.result.summary import Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.workload import SizedWorkload, WorkloadId
from nodehour.workload.sized import pools_used_by

HOST_CHAPTERS = (rules.HOST, rules.FABRIC, rules.SITE)
_MOST_DESCRIBED, _FIRST_OF_MANY = 12, 3
_HEADLINE = (rules.MACHINES.key, rules.RAM.key, rules.CORES.key, rules.POWER.key)
_HEADLINE_OF_SEVERAL = (rules.ALL_MACHINES.key, rules.ALL_GPUS.key, rules.RACKS.key, rules.POWER.key)


def host_sheet(site: Site, bill: Bill, workloads: Mapping[WorkloadId, SizedWorkload]) -> Sheet:
    sheet = check_host(site, lambda: bill, workloads)
    if not site.groups:
        return sheet.finish(
            pool_findings.has_no_size(next(iter(workloads))), gpus=None, headline=(), left_out=rules.LEFT_OUT
        )
    sections = _sections(sheet, site)
    for place, section in enumerate(sections):
        lines.add_server(section)
        add_budgets(section)
        lines.add_fitting(section)
        runs, is_named = what_it_runs(section.group), site.serves_several and len(section.group.pools) == 1
        if len(sections) <= _MOST_DESCRIBED or place < _FIRST_OF_MANY:
            sheet.comparisons.append(section.named(runs) if is_named and section.group.serves else runs)
    if len(sections) > _MOST_DESCRIBED:
        sheet.comparisons.append(f"The working has the other {len(sections) - _FIRST_OF_MANY:,} sets of machines.")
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
        sheet.tables[table.__name__] = cache(partial(table, site))
    headline: tuple[str, ...] = _HEADLINE
    if len(sections) > 1:
        each = (*(section.key(rules.MACHINES.key) for section in sections[:2]), rules.RACKS.key, rules.POWER.key)
        headline = _HEADLINE_OF_SEVERAL if site.serves_several else each
    return replace(
        sheet.finish(site_answer(site, workloads), gpus=None, headline=headline, left_out=rules.LEFT_OUT), bom=bill.bom
    )


def check_host(site: Site, bill: Callable[[], Bill], workloads: Mapping[WorkloadId, SizedWorkload]) -> Worksheet:
    """Returns a worksheet with the host's findings and questions alone, which is all that the trial of a fix reads."""
    sheet = Worksheet("host")
    for id, workload in workloads.items():
        if not pools_used_by(workload):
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
    said: set[str] = set()
    return [lines.Section(sheet, group, is_alone=len(site.groups) == 1, said_of_servers=said) for group in site.groups]
