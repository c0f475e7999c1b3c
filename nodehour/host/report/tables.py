"""The rows behind the host's charts and tables."""

from typing import Any

from nodehour.catalog import Catalog
from nodehour.host.fitting import Fitted
from nodehour.host.pool import Pool
from nodehour.host.site import Site
from nodehour.host.software import KIND_WORDS, METRIC_WORDS, resources
from nodehour.result.summary import Rows
from nodehour.text import units
from nodehour.text.rounding import within


def pools(site: Site) -> Rows:
    """One row for each set of machines. `workloads` are the keys of the sheets of those that run on it."""
    return [
        {
            "workloads": [member.key for member in hosted.pool.demand.members],
            "titles": [member.title for member in hosted.pool.demand.members],
            "prefix": hosted.prefix,
            "chip": hosted.pool.chip.name,
            "server": hosted.pool.server.full_name,
            "machines": hosted.pool.machines,
            "gpus_in_use": hosted.pool.placement.gpus,
            "gpus_ordered": hosted.pool.gpus_fitted,
        }
        for hosted in site.workloads
    ]


def _title(pool: Pool) -> str:
    """For the middle of a sentence."""
    demand = pool.demand
    return demand.workload if demand.title == demand.workload.capitalize() else demand.title


def budgets(site: Site) -> Rows:
    return [row for pool in site.pools for row in _budget_rows(pool)]


def _budget_rows(pool: Pool) -> Rows:
    need, host = pool.budgets, pool.budgets.host
    network = {"In": need.network_in_gbps, "Out": need.network_out_gbps}
    startup = {"Overlapped": need.startup_overlapped_s, "Serial": need.startup_serial_s}
    sold_gb = 0 if pool.ram.stated else pool.ram.size * max(1, pool.ram.count)
    as_sold = f" ({units.figure(sold_gb)} GiB)" if sold_gb else ""
    cores = {"Needed": need.cores, **({"Tokenising": need.tokenising_cores} if need.users else {})}
    groups: list[tuple[str, str, dict[str, Any], str, float | None]] = [
        ("RAM", "GB", {"Needed": need.ram_gb}, _fitted_name(pool.ram), pool.ram.amount),
        ("Cores", "cores", cores, _fitted_name(pool.cpus), pool.cpus.amount),
    ]
    if pool.demand.workload == "serving":
        groups.append(("API network", "Gb/s", network, "Port", host.port_gbps))
        groups.append(("Start-up", "s", startup, "Allowed", host.startup_limit_s))
    return [
        {
            "workload": pool.demand.key,
            "title": _title(pool),
            "budget": budget,
            "unit": unit,
            "bar": bar,
            "amount": float(amount),
            "text": units.show(units.significant(amount, 2) if amount < 1 else amount, unit)
            + (as_sold if (budget, bar) == ("RAM", fitted_name) else ""),
            "kind": "fitted" if bar == fitted_name else "short" if fitted and not within(amount, fitted) else "needed",
        }
        for budget, unit, needs, fitted_name, fitted in groups
        for bar, amount in {**needs, fitted_name: fitted}.items()
        if amount is not None
    ]


def _fitted_name(fitted: Fitted) -> str:
    return "Fitted" if fitted.is_known else "To confirm"


def ram_parts(site: Site) -> Rows:
    return [
        {
            "workload": pool.demand.key,
            "title": _title(pool),
            "bar": part,
            "amount": float(gb),
            "text": units.show(gb, "GB"),
            "kind": "needed",
        }
        for pool in site.pools
        for part, gb in pool.budgets.ram_parts_gb.items()
        if gb
    ]


def servers(site: Site, catalog: Catalog) -> Rows:
    """Every server that takes each workload's chip, the best suited first."""
    return [
        {
            "workload": pool.demand.key,
            "id": pool.server.id,
            "name": pool.server.full_name,
            "chosen": pool.server.id == hosted.pool.server.id,
            "gpus_per_machine": pool.most_gpus,
            "machines": pool.machines,
            "kw": pool.system_kw,
            "kw_estimated": not pool.server.power_kw,
            "state": "insufficient" if pool.is_short else "conditional" if pool.unknown_limits else "feasible",
            "withdrawn": pool.server.withdrawn,
            "public_prices": [
                f"USD {price.usd:,.0f} with {price.gpus} GPUs: {price.basis}, {units.day(price.as_of)}"
                for price in catalog.reference_prices
                if (price.server, price.chip) == (pool.server.id, pool.chip.id)
            ],
        }
        for hosted in site.workloads
        for pool in hosted.need.options
    ]


def software(site: Site) -> Rows:
    return [
        {
            "name": program.name,
            "apart": program.kind == "management",
            "kind": "management server" if program.physical else KIND_WORDS[program.kind],
            "needed_by": needed_by.name if (needed_by := site.stack.brought_by.get(program.id)) else "",
            "nodes": program.min_nodes,
            "takes": resources(program) or ("not published" if program.kind == "reservation" else "nothing"),
            "licence": METRIC_WORDS[program.metric] if program.metric else "",
            "note": program.note,
            "source": program.source,
        }
        for program in site.stack.programs
    ]


def racks(site: Site) -> Rows:
    """One row for each thing in each kind of rack, from the bottom up. Servers are drawn one by one."""
    rows, first = [], 1
    for group in site.racks:
        last, bottom = first + group.count - 1, 0
        name = f"Rack {first:,}" if first == last else f"Racks {first:,}–{last:,}"
        for each in group.contents:
            singly = each.role == "Server"
            for _ in range(each.count if singly else 1):
                top = bottom + each.rack_units * (1 if singly else each.count)
                rows.append(
                    {
                        "rack": name,
                        "racks": group.count,
                        "kw": round(group.kw, 1),
                        "height": site.host.rack_units,
                        "role": each.role,
                        "name": each.name if singly else f"{each.count} × {each.name}",
                        "bottom": bottom,
                        "top": top,
                    }
                )
                bottom = top
        first = last + 1
    return rows


def services(site: Site) -> Rows:
    """What each workload and each piece of software requires, for the JSON export."""
    programs = [
        {
            "name": program.name,
            "id": program.id,
            "kind": KIND_WORDS[program.kind],
            "on_gpu_machines": program.kind != "management",
            "needed_by": needed_by.id if (needed_by := site.stack.brought_by.get(program.id)) else None,
            "licence_metric": program.metric,
            "requirements": {
                "nodes": program.min_nodes,
                "logical_cpus": None if program.unpublished else program.logical_cpus,
                "ram_gb": None if program.unpublished else program.decimal_ram_gb,
                "storage_gb": program.storage_gb or None,
            },
        }
        for program in site.stack.programs
    ]
    return [*map(_workload, site.pools), *programs]


def _workload(pool: Pool) -> dict[str, Any]:
    need, host = pool.budgets, pool.budgets.host
    parts = {"ram": need.ram_parts_gb, "cores": need.core_parts}
    keys = {"ram": "ram_gb", "cores": "cores", "storage": "storage_gb"}
    return {
        "name": pool.demand.model_name,
        "id": pool.demand.key,
        "kind": "workload",
        "workloads": [member.key for member in pool.demand.members],
        "requirements": {
            "chip": pool.chip.id,
            "server": pool.server.id,
            "machines": pool.machines,
            "gpus": pool.placement.gpus,
            "replicas": sum(member.placement.replicas for member in pool.demand.members),
            "users": pool.demand.users,
        },
        "budgets": {
            **{
                keys[name]: {"needed": needed, "fitted": fitted.amount, "limit": fitted.limit, "parts": parts.get(name)}
                for name, (needed, fitted) in pool.resources.items()
            },
            "network_gbps": {"needed": need.network_gbps, "fitted": host.port_gbps},
            "startup_s": {
                "overlapped": need.startup_overlapped_s,
                "serial": need.startup_serial_s,
                "limit": host.startup_limit_s,
            },
        },
    }
