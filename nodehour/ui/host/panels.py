"""The Host page's tabs for budgets, servers, software and racks."""

from functools import partial
from typing import Any

import streamlit as st

from nodehour.charts.host import budget_charts, rack_charts, ram_charts
from nodehour.result.summary import BASIS_WORDS, Sheet, plain_key
from nodehour.text import units
from nodehour.ui.kit import answer, markup, preview
from nodehour.ui.kit.markup import Html, note, tag

_SERVER_COLUMNS = ("Server", "GPUs per machine", "Machines", "Power each", "RAM, cores, drives")
_VERDICTS = {"feasible": "fit", "conditional": "a limit is not known", "insufficient": "short"}
_POOL_COUNTS = {"machines": "Machines", "gpus_in_use": "GPUs in use", "gpus_ordered": "GPUs ordered"}
_SITE_COLUMNS = ("Line", "Value", "Basis")


def budgets(sheet: Sheet, workload: str) -> None:
    """Draws the budgets of the machines in view, under a table of all the machines if there are several kinds."""
    pools = sheet.tables["pools"]()
    is_sited = any("site" in pool for pool in pools)
    only = workload if is_sited or any("/" in key for pool in pools for key in pool["workloads"]) else None
    if only:
        cells = (
            (_runs(pool), pool["server"], pool["chip"], *(f"{pool[name]:,}" for name in _POOL_COUNTS)) for pool in pools
        )
        markup.show_table(("Workloads", "Server", "Chip", *_POOL_COUNTS.values()), cells, "stacks")
    answer.charts(preview.charts(sheet, lambda sheet: [*budget_charts(sheet, only), *ram_charts(sheet, only)]))


def _runs(pool: dict[str, Any]) -> str:
    return ", ".join(pool["titles"]) + (f" at {pool['site']}" if "site" in pool else "")


def servers(sheet: Sheet, workload: str) -> None:
    preview.html("servers", sheet, partial(_servers, workload=workload))


def _servers(sheet: Sheet, workload: str) -> Html:
    rows = [row for row in sheet.tables["servers"]() if row["workload"] == workload] if sheet.tables else []
    if not rows:
        advice = "No server in the catalogue takes this chip. Describe one with Own, beside the list of servers."
        return tag("p", advice, css="quiet")
    body = (markup.row(_server_cells(row), _SERVER_COLUMNS, "chosen" if row["chosen"] else "") for row in rows)
    chip = f"chip of {workload.partition('/')[0]}" if "/" in workload else f"{workload} chip"
    intro = f"Servers that take the {chip}, best suited first. Public prices differ in basis; none is billed."
    return tag("div", tag("p", intro, css="quiet"), markup.table(_SERVER_COLUMNS, body, "stacks"))


def _server_cells(row: dict[str, Any]) -> tuple[str, ...]:
    notes = [*(["No longer sold."] if row["withdrawn"] else []), *row["public_prices"]]
    power = units.show(row["kw"], "kW") + (", estimated" if row["kw_estimated"] else "") if row["kw"] else "not known"
    return (
        _with_notes(row["name"], *notes),
        f"{row['gpus_per_machine']:,}",
        f"{row['machines']:,}",
        power,
        tag("span", _VERDICTS[row["state"]], css=f"basis {row['state']}"),
    )


def _with_notes(name: str, *notes: str) -> Html:
    return tag("span", name, *(tag("span", text, css="quiet", style="font-weight: 400") for text in notes if text))


def software(sheet: Sheet) -> None:
    programs = sheet.tables["software"]()
    if not programs:
        note("No software is chosen. Add licences, platforms or management services on the left.")
    for title, apart in (("On the GPU machines", False), ("Management, apart from the GPU machines", True)):
        columns = ("Software", "Kind", "Nodes" if apart else "Least nodes", "Takes on each node", "Source")
        if rows := [markup.row(_software_cells(each), columns) for each in programs if each["apart"] == apart]:
            st.html(tag("div", tag("h3", title, css="heading"), markup.table(columns, rows, "stacks")))


def _software_cells(program: dict[str, Any]) -> tuple[str, ...]:
    needed_by = program["needed_by"] and f"Needed by {program['needed_by']}."
    return (
        _with_notes(program["name"], needed_by, program["note"]),
        _with_notes(program["kind"], program["licence"]),
        str(program["nodes"]),
        program["takes"],
        markup.with_links(program["source"]),
    )


def racks(sheet: Sheet) -> None:
    answer.stacked(drawn := preview.charts(sheet, rack_charts))
    preview.html("site", sheet, _site)
    if not drawn:
        note("Racks cannot be counted until the server's power is known.")
    elif "host_site.weight_kg" not in map(plain_key, sheet.results):
        note("No weight is given, because the catalogue does not have the server's.")


def _site(sheet: Sheet) -> Html | None:
    lines = [
        line
        for part in ("host_site.", "host_fabric.")
        for key, line in sheet.results.items()
        if plain_key(key).startswith(part)
    ]
    cells = ((line.label, str(line), tag("span", BASIS_WORDS[line.basis], css=f"basis {line.basis}")) for line in lines)
    return markup.table_of_cells(_SITE_COLUMNS, cells) if lines else None
