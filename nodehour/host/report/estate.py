"""The host part of a summary for any number of sites: each site's own sheet, put together under their totals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from nodehour.host.bill.whole import Bill
from nodehour.host.estate import Estate
from nodehour.host.report import rules
from nodehour.host.report.answer import Workloads, estate_answer, site_in_brief
from nodehour.host.report.sheet import check_host, host_sheet
from nodehour.host.site import Site
from nodehour.result.rules import summed
from nodehour.result.summary import Basis, Finding, Fix, Line, Rows, Sheet, worst_first
from nodehour.result.worksheet import Worksheet
from nodehour.workload import losses_of

_RACK_KW = "host.rack_kw"
_OF_A_SITE = f"{rules.SITE.prefix}."
_LEFT_OUT = "Links between the sites, and what moves traffic to another, are not in the bill."


def estate_sheet(estate: Estate, bill: Bill, workloads: Workloads) -> Sheet:
    """Returns the host's sheet. Each site's lines have `site/NUMBER/` in front, but for the first site's machines."""
    sites = estate.in_use
    if estate.inputs is None or not sites:
        return host_sheet(estate.sites[0], bill, workloads)
    sheets = [host_sheet(site, bill, workloads) for site in sites]
    totals, losses = Worksheet("host"), losses_of(estate.inputs, workloads)
    totals.echo(estate.inputs, "mode", "surviving_share", prefix="sites")
    if losses[0].has_jobs:
        basis = estate.inputs.basis("jobs_at")
        totals.assume("sites.jobs_at", "Training and batch run at", estate.inputs.job_site, "", basis)
    _add_totals(totals, estate)
    totals.comparisons += map(str, losses)
    totals.comparisons += map(site_in_brief, estate.sites)
    headline = (rules.ALL_MACHINES.key, rules.ALL_GPUS.key, rules.RACKS.key, rules.POWER.key)
    whole = totals.finish(
        estate_answer(estate, workloads), gpus=None, headline=headline, left_out=f"{rules.LEFT_OUT} {_LEFT_OUT}"
    )
    assumptions, results = dict(whole.assumptions), dict(whole.results)
    for site, sheet in zip(sites, sheets, strict=True):
        for key, line in sheet.assumptions.items():
            is_common = key != _RACK_KW and all(other.assumptions.get(key) == line for other in sheets)
            assumptions |= {key: line} if is_common else _of_site(site, key, line)
        for key, line in sheet.results.items():
            results |= _of_site(site, key, line)
    return replace(
        whole,
        assumptions=assumptions,
        results=results,
        findings=_merged(sites, [sheet.findings for sheet in sheets]),
        questions=tuple(dict.fromkeys(each for sheet in sheets for each in sheet.questions)),
        tables={name: partial(_rows, name, sites, sheets) for name in sheets[0].tables},
        bom=bill.bom,
    )


def estate_findings(estate: Estate, bill: Callable[[], Bill], workloads: Workloads) -> Sequence[Finding]:
    """Returns the host's findings alone, which is all that the trial of a fix reads."""
    sites = estate.in_use
    if estate.inputs is None or not sites:
        return check_host(estate.sites[0], bill, workloads).findings
    return _merged(sites, [check_host(site, bill, workloads).findings for site in sites])


def _add_totals(sheet: Worksheet, estate: Estate) -> None:
    sites, footprint = estate.in_use, estate.footprint
    sheet.add(rules.MACHINES_OF_SITES, estate.machines, each=summed(site.machines for site in sites))
    sheet.add(rules.GPUS_OF_SITES, estate.gpus_fitted, each=summed(site.gpus_fitted for site in sites))
    if footprint:
        each = [site.footprint for site in sites if site.footprint]
        basis: Basis = "to_confirm" if footprint.is_estimated else "calculated"
        sheet.add(rules.RACKS_OF_SITES, footprint.racks, basis, each=summed(one.racks for one in each))
        sheet.add(rules.POWER_OF_SITES, footprint.kw, basis, each=summed(one.kw for one in each))
        pue = estate.host.pue
        sheet.add(rules.FACILITY_POWER, footprint.kw * pue, basis, power=footprint.kw, pue=pue)


def _of_site(site: Site, key: str, line: Line) -> dict[str, Line]:
    """Returns one site's line under its key. The plain keys of racks and power are kept for the totals."""
    is_total = key.startswith(_OF_A_SITE) or key == _RACK_KW
    prefix = f"site/{site.place.number}/" if is_total else site.place.prefix
    return {prefix + key: replace(line, label=f"{line.label} at {site.place.name}")}


def _merged(sites: Sequence[Site], found: Sequence[Sequence[Finding]]) -> tuple[Finding, ...]:
    """Returns each finding once. One that does not hold at every site names those where it does."""
    where: dict[Finding, list[Site]] = {}
    for site, findings in zip(sites, found, strict=True):
        for each in dict.fromkeys(findings):
            where.setdefault(each, []).append(site)
    return worst_first(_at(there, each, is_everywhere=len(there) == len(sites)) for each, there in where.items())


def _at(sites: Sequence[Site], finding: Finding, *, is_everywhere: bool) -> Finding:
    names = " and ".join(site.place.name for site in sites)

    def for_these_racks(fix: Fix) -> Fix:
        changes = dict(fix.changes)
        if not (kw := changes.pop(_RACK_KW, None)):
            return fix
        own = {f"sites.locations.{site.place.number - 1}.rack_kw": kw for site in sites}
        return fix._replace(text=f"{fix.text[:-1]} at {names}.", changes=changes | own)

    text = finding.text if is_everywhere else f"At {names}: {finding.text}"
    return replace(finding, text=text, candidates=tuple(map(for_these_racks, finding.candidates)))


def _rows(table: str, sites: Sequence[Site], sheets: Sequence[Sheet]) -> Rows:
    """Returns the sites' rows of one table, each saying whose it is. The software is the same at all of them."""

    def rows() -> Iterator[dict[str, object]]:
        for site, sheet in zip(sites, sheets, strict=True):
            name = site.place.name
            for row in sheet.tables[table]():
                is_software = table == "software" or (table == "services" and row["kind"] != "workload")
                if is_software:
                    yield from [row] * (site is sites[0])
                    continue
                named: dict[str, str] = {each: f"{row[each]} at {name}" for each in ("title", "rack") if each in row}
                keyed = {"prefix": site.place.prefix + row["prefix"]} if "prefix" in row else {}
                yield {**row, **named, **keyed, "site": name}

    return list(rows())
