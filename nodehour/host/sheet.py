"""The host part of a summary."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from nodehour import units
from nodehour.catalog import Catalog
from nodehour.errors import InputError
from nodehour.host import deal_findings, fabric_findings, findings, lines, rules, tables
from nodehour.host.bom import bom_for
from nodehour.host.pool import UNLISTED, Pool
from nodehour.host.site import Site, site_for
from nodehour.scenario.host import Host
from nodehour.serving.sheet import Deployment
from nodehour.summary import Sheet
from nodehour.training.sheet import Cluster
from nodehour.worksheet import Worksheet

HOST_CHAPTERS = (rules.HOST, rules.FABRIC, rules.SITE)
_HEADLINE = (rules.MACHINES.key, rules.RAM.key, rules.CORES.key, rules.POWER.key)
_HEADLINE_OF_BOTH = (rules.MACHINES.key, "host.training.machines", rules.RACKS.key, rules.POWER.key)


def host_sheet(
    host: Host,
    deployments: Mapping[str, Deployment],
    cluster: Cluster | None,
    upstream: Mapping[str, Sheet],
    catalog: Catalog,
    *,
    share: bool,
) -> Sheet:
    """`upstream` holds the workloads' own sheets."""
    if len(deployments) > 1:
        raise InputError("host", "got several serving workloads; accepted beside one")
    site, sheet = site_for(host, deployments.get("serving"), cluster, catalog), Worksheet("host")
    if cluster and cluster.run is None:
        text = "The training run has no size yet, so it has no machines."
        sheet.find("training_short", "conditional", text, "Mend that first, under Training.")
        if not site.workloads:
            return sheet.finish(text, gpus=None, headline=(), left_out=rules.LEFT_OUT)
    sections = [lines.Section(sheet, hosted, is_alone=len(site.workloads) == 1) for hosted in site.workloads]
    for section in sections:
        _fill(section, site, upstream[section.hosted.pool.demand.workload])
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
        "services": partial(tables.services, site),
    }
    headline = _HEADLINE if len(sections) == 1 else _HEADLINE_OF_BOTH
    finished = sheet.finish("", gpus=None, headline=headline, left_out=rules.LEFT_OUT)
    return replace(finished, answer=_answer(site, finished), bom=bom)


def _fill(section: lines.Section, site: Site, upstream: Sheet) -> None:
    lines.add_server(section)
    lines.add_budgets(section)
    lines.add_fitting(section, site)
    findings.check_server(section)
    findings.check_workload(section, upstream)
    findings.check_resources(section)
    findings.check_speeds(section)
    fabric_findings.check_fabric(section)
    findings.check_racking(section, site)
    findings.compare_with_cluster(section, upstream, site)
    section.sheet.comparisons.append(_load(section.hosted.pool))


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
    if sheet.state == "insufficient":
        return f"{' and '.join(map(_servers, site.pools))} will not do as stated."
    takes = f"{first.demand.workload.capitalize()} takes {_servers(first)}"
    takes += "".join(f" and {pool.demand.workload} takes {_servers(pool)}" for pool in others)
    if not site.equipment:
        return f"{takes}."
    about = "about " if sheet.results[rules.POWER.key].basis == "to_confirm" else ""
    return f"{takes}, in {units.count(site.rack_count, 'rack')} at {about}{units.show(site.kw, 'kW')}."


def _servers(pool: Pool) -> str:
    server = pool.server
    noun = "system" if server.machines_per_system > 1 else "server"
    return units.count(pool.systems, f"{pool.chip.name if server.id == UNLISTED else server.name} {noun}")
