"""The rows behind the host's charts and tables."""

from typing import Any

from nodehour.host.fitting import Fitted
from nodehour.host.group import MachineGroup
from nodehour.host.report.lines import line_key
from nodehour.host.server_choice import server_options
from nodehour.host.site import Site
from nodehour.host.software import KIND_WORDS, METRIC_WORDS, resources
from nodehour.result.summary import Rows
from nodehour.text import units
from nodehour.text.rounding import within


def pools(site: Site) -> Rows:
    """Returns a row for each group of machines. `workloads` are the sheet keys of those that run on it."""
    return [
        {
            "workloads": _sheet_keys(group, site),
            "titles": [member.title for member in group.pools],
            "prefix": line_key(group, "host.").removesuffix("."),
            "chip": group.chip.name,
            "server": group.server.full_name,
            "machines": group.machines,
            "gpus_in_use": group.gpus_in_use,
            "gpus_ordered": group.gpus_fitted,
        }
        for group in site.groups
    ]


def _sheet_keys(group: MachineGroup, site: Site) -> list[str]:
    return [site.stated[each.workload].workload.sheet_key for each in group.pools]


def title_in_a_sentence(group: MachineGroup) -> str:
    kind = group.main_pool.workload.kind
    return kind if group.title == kind.capitalize() else group.title


def budgets(site: Site) -> Rows:
    return [row for group in site.groups for row in _budget_rows(group)]


def _budget_rows(group: MachineGroup) -> Rows:
    need, host = group.budgets, group.budgets.host
    network = {"In": need.network_in_gbps, "Out": need.network_out_gbps}
    startup = {"Overlapped": need.startup_overlapped_s, "Serial": need.startup_serial_s}
    cores = {"Needed": need.cores, **({"Tokenising": need.tokenising_cores} if need.users else {})}
    groups: list[tuple[str, str, dict[str, Any], str, float | None]] = [
        ("RAM", "GB", {"Needed": need.ram_gb}, _fitted_name(group.ram), group.ram.amount),
        ("Cores", "cores", cores, _fitted_name(group.cpus), group.cpus.amount),
    ]
    if group.serves:
        groups.append(("API network", "Gb/s", network, "Port", host.port_gbps))
        groups.append(("Start-up", "s", startup, "Allowed", host.startup_limit_s))
    return [
        {
            "workload": group.key,
            "title": title_in_a_sentence(group),
            "budget": budget,
            "unit": unit,
            "bar": bar,
            "amount": float(amount),
            "text": units.memory_as_sold(amount)
            if group.ram.is_as_sold and (budget, bar) == ("RAM", fitted_name)
            else units.show(units.significant(amount, 2) if amount < 1 else amount, unit),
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
            "workload": group.key,
            "title": title_in_a_sentence(group),
            "bar": part,
            "amount": float(gb),
            "text": units.show(gb, "GB"),
            "kind": "needed",
        }
        for group in site.groups
        for part, gb in group.budgets.ram_parts_gb.items()
        if gb
    ]


def servers(site: Site) -> Rows:
    """Returns every server that takes each workload's chip, the best suited first."""
    return [
        {
            "workload": group.key,
            "id": group.server.id,
            "name": group.server.full_name,
            "chosen": group.server.id == chosen.server.id,
            "gpus_per_machine": group.most_gpus,
            "machines": group.machines,
            "kw": group.servers and group.servers.kw,
            "kw_estimated": not group.server.power_kw,
            "state": "insufficient" if group.is_short else "conditional" if group.unknown_limits else "feasible",
            "withdrawn": group.server.withdrawn,
            "public_prices": [
                f"USD {price.usd:,.0f} with {price.gpus} GPUs: {price.basis}, {units.day(price.as_of)}"
                for price in site.catalog.reference_prices
                if (price.server, price.chip) == (group.server.id, group.chip.id)
            ],
        }
        for chosen in site.groups
        for group in server_options(chosen.request)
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
    """Returns a row for each thing in each kind of rack, from the bottom up. Servers are drawn one by one."""
    rows, first = [], 1
    for alike in site.racks:
        last, bottom = first + alike.count - 1, 0
        name = f"Rack {first:,}" if first == last else f"Racks {first:,}–{last:,}"
        for each in alike.contents:
            singly = each.role == "Server"
            for _ in range(each.count if singly else 1):
                top = bottom + each.rack_units * (1 if singly else each.count)
                rows.append(
                    {
                        "rack": name,
                        "racks": alike.count,
                        "kw": round(alike.kw, 1),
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
    """Returns what each workload and each piece of software requires, for the JSON export."""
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
    return [*(_workload(group, site) for group in site.groups), *programs]


def _workload(group: MachineGroup, site: Site) -> dict[str, Any]:
    need, host = group.budgets, group.budgets.host
    parts: dict[str, object] = {"ram": need.ram_parts_gb, "cores": need.core_parts}
    keys = {"ram": "ram_gb", "cores": "cores", "storage": "storage_gb"}
    return {
        "name": ", ".join(dict.fromkeys(each.model_name for each in group.pools)),
        "id": group.key,
        "kind": "workload",
        "workloads": _sheet_keys(group, site),
        "requirements": {
            "chip": group.chip.id,
            "server": group.server.id,
            "machines": group.machines,
            "gpus": group.gpus_in_use,
            "replicas": sum(member.placement.replicas for member in group.packing.pools),
            "users": sum(each.requests.users for each in group.pools if each.requests),
        },
        "budgets": {
            **{
                keys[name]: {"needed": needed, "fitted": fitted.amount, "limit": fitted.limit, "parts": parts.get(name)}
                for name, (needed, fitted) in group.resources.items()
            },
            "network_gbps": {"needed": need.network_gbps, "fitted": host.port_gbps},
            "startup_s": {
                "overlapped": need.startup_overlapped_s,
                "serial": need.startup_serial_s,
                "limit": host.startup_limit_s,
            },
        },
    }
