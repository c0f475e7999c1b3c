"""The Host page's inputs: the machines of each workload, the software, and the site."""

from functools import partial
from typing import Any

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.host.software import KIND_WORDS
from nodehour.result.summary import Sheet
from nodehour.scenario.equipment import CustomServer, DescribedServer
from nodehour.scenario.messages import validated
from nodehour.text import units
from nodehour.ui.host.sites import site_inputs
from nodehour.ui.kit import binding, folds, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog, form
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.model_picker import model_picker
from nodehour.ui.kit.offers import fixed_out_of_sight
from nodehour.ui.kit.workloads import pick_workload, share_switch
from nodehour.workload import WorkloadId, workloads_of
from nodehour.workload.sized import pools_used_by

_MOST_NAMED = 5


def workload_picker() -> str:
    """The kind of workload that the user has picked. Serving means the workload in view."""
    draft = current_draft()
    others = [WorkloadId(kind) for kind in ("training", "encoding") if kind in draft.hosted]
    workloads = draft.servings * ("serving" in draft.hosted) + others
    picked = pick_workload("Machines for", workloads) if len(workloads) > 1 else workloads[0]
    share_switch()
    return picked.kind


def pool_in_view(sheet: Sheet, workload: str) -> dict[str, Any]:
    """The row of the `pools` table that the workload runs on, with `is_guest` if its inputs are another's."""
    draft = current_draft()
    key = runs_on = workload
    if workload == "serving":  # a use that shares or borrows replicas has no pool of its own
        stated, used = workloads_of(draft.shown), pools_used_by(draft.sized("host").workloads[draft.in_view])
        key, runs_on = stated[draft.in_view].sheet_key, stated[used[0].workload if used else draft.in_view].sheet_key
    pools = sheet.tables["pools"]() if sheet.tables else []
    unsized: dict[str, Any] = {"workloads": [key], "prefix": None}
    pool = next((each for each in pools if runs_on in each["workloads"]), unsized)
    return {**pool, "is_guest": pool["workloads"][0] != key}


def machines(sheet: Sheet, workload: str) -> None:
    draft, pool = current_draft(), pool_in_view(sheet, workload)
    path, prefix = draft.machines_path(workload), pool["prefix"]
    if pool["is_guest"]:
        note(f"It runs on the machines of {pool['titles'][0]}. Pick that workload to change them.")
        return
    if len(set(pool["workloads"])) > 1:
        others = pool["titles"][1:]
        note(f"These machines also run {', '.join(others) if len(others) <= _MOST_NAMED else f'{len(others)} others'}.")

    def sized(name: str) -> float:
        line = sheet.lines.get(f"{prefix}.{name}")
        return float(line.value) if line else 0

    _server_picker(draft, sheet, workload, pool["workloads"][0], path)
    ram_gb = sized("ram_fitted_gb")
    widgets.slider(f"{path}.ram_gb", assumed=round(ram_gb), assumed_reads=units.memory_as_sold(ram_gb))
    widgets.slider(f"{path}.cores", assumed=sized("cores_fitted"))
    fixed_out_of_sight([f"{path}.machines", f"{path}.gpus_per_machine"])


def _server_picker(draft: Draft, sheet: Sheet, workload: str, key: str, path: str) -> None:
    rows = sheet.tables["servers"]() if sheet.tables else []
    taking = {row["id"]: row["name"] for row in rows if row["workload"] == key}
    others = {
        id: f"{server.full_name} (other chips)" for id, server in draft.catalog.servers.items() if id not in taking
    }
    field = f"{path}.server"
    first = draft.value("host.server") if path == "host.workloads" else None
    follows = first and draft.catalog.server(first, "host.server").id in taking
    unstated = "As the first workload" if follows else "Suggest one"

    def chosen() -> str:
        return draft.catalog.server(draft.value(field), field).id if draft.value(field) else ""

    options = {"": unstated, **taking, **others}
    draw = partial(widgets.select, field, options, chosen, edit=lambda draft, id: draft.edit(field, id or None))
    if widgets.with_own_button(draw, "server", "Describe a server of your own."):
        _own_server(workload, field, chosen())


@st.dialog("Your own server", width="medium")
def _own_server(workload: str, field: str, chosen: str) -> None:
    draft = current_draft()
    own, chip = draft.shown.custom_servers, draft.catalog.chip(draft.value(f"{workload}.chip"), "chip")
    start = next((server.model_dump() for server in own if server.id == chosen), {"chips": chip.id})
    note("A limit that you leave empty makes the result conditional. Saving under the same name changes the server.")
    given = form(DescribedServer, start, "Use this server", without="id")
    if given is not None:
        with closing_dialog(DescribedServer):
            described = validated(DescribedServer, {**given, "id": "new"})
            for name in described.gpus_by_chip:
                draft.catalog.chip(name, "chips")
            old = next((server for server in own if server.name.lower() == described.name.lower()), None)
            fields = {
                **(old.model_dump(exclude_unset=True) if old else {}),
                **given,
                "id": old.id if old else described.name,
            }
            server = validated(CustomServer, fields)
            draft.change({"custom_servers": [*(each for each in own if each is not old), server], field: server.id})


def software() -> None:
    draft, path = current_draft(), "host.software"
    programs = draft.catalog.software

    def chosen() -> list[str]:
        return list(dict.fromkeys(draft.catalog.program(name, path).id for name in draft.value(path)))

    st.multiselect(
        widgets.title(path, draft, marked=False),
        sorted(programs, key=lambda id: (list(KIND_WORDS).index(programs[id].kind), programs[id].name.lower())),
        chosen(),
        format_func=lambda id: f"{programs[id].name} · {KIND_WORDS[programs[id].kind]}",
        placeholder="None",
        help=widgets.field_of(path).help,
        **binding.bind(path, chosen, lambda ids: draft.edit(path, ids or None)),
    )
    widgets.show_problem(path)


def further(sheet: Sheet, workload: str) -> None:
    pool, path = pool_in_view(sheet, workload), current_draft().machines_path(workload)
    if workload != "encoding":
        folds.section("The workload", partial(_workload, workload))
    folds.section("Machines, drives and start-up", partial(_counts_and_start_up, sheet, path, pool))
    if workload == "serving":
        folds.section("API network, queue and tokenising", _requests)
    folds.section("Software's share", lambda: widgets.inputs("host", "smt", "software_cpus", "software_ram_gb"))
    folds.section("Sites, racks and spares", _sites_and_racks)


def _counts_and_start_up(sheet: Sheet, path: str, pool: dict[str, Any]) -> None:
    machines = sheet.lines.get(f"{pool['prefix']}.machines")
    as_sized = f"{units.figure(float(machines.value))} · as sized" if machines else "As sized"
    counts = {f"{path}.machines": as_sized, f"{path}.gpus_per_machine": "As needed"}
    own = [] if pool["is_guest"] else [*counts, f"{path}.storage_gb"]
    startup = ("host.startup_limit_s", "host.init_s", "host.read_gb_per_s", "host.transfer_gb_per_s")
    widgets.two_to_a_row((*own, *startup), counts)


def _requests() -> None:
    network = ("host.port_gbps", "host.bytes_per_token", "host.payload_bytes", "host.arrival_window_s")
    widgets.two_to_a_row((*network, "serving.user_tokens_per_s"))
    widgets.inputs("host", "queued_kv", "queued_requests", "tokeniser", "tokeniser_tokens_per_s")


def _sites_and_racks() -> None:
    site_inputs()
    storage = ["storage_level"] if "training" in current_draft().hosted else []
    widgets.inputs("host", "rack_units", "pue", "spares", *storage)


def _workload(workload: str) -> None:
    model_picker(workload)
    widgets.inputs(workload, *(("users", "prompt_tokens") if workload == "serving" else ("gpus",)))
