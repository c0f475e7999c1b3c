"""The host part of a summary."""

from functools import partial

from nodehour import units
from nodehour.host import rules
from nodehour.host.budgets import RAM_TO_VRAM_BALANCE, Budgets, budgets_for, busiest_load
from nodehour.rounding import round_up, within
from nodehour.scenario.host import Host
from nodehour.serving.sheet import Deployment
from nodehour.summary import Rows, Sheet
from nodehour.worksheet import Worksheet

HOST_CHAPTERS = (rules.HOST,)
_HEADLINE = (rules.RAM.key, rules.CORES.key, rules.NETWORK.key, rules.STARTUP_SERIAL.key)


def host_sheet(host: Host, deployment: Deployment) -> Sheet:
    budgets = budgets_for(busiest_load(deployment), host)
    load, sheet = budgets.load, Worksheet("host")
    sheet.echo(host, *Host.model_fields)
    _add_load(sheet, budgets, deployment)
    _add_budgets(sheet, budgets, host)
    short = _check(sheet, budgets, host)
    if deployment.plan is None:
        text = "No users are stated, so the budgets count none."
        sheet.find("no_users", "conditional", text, "State users at once.")
        sheet.ask("serving.users", "How many users are served at once?")
    elif not deployment.plan.works:
        sheet.find(
            "serving_short",
            "conditional",
            "These budgets are for a serving shape that does not run.",
            "Mend that first.",
        )
    sheet.tables["budgets"] = partial(_budget_rows, budgets, host)
    sheet.comparisons.append(
        f"The busiest machine runs {units.count(load.replicas, 'replica')} of {deployment.service.model.name} on "
        f"{units.count(load.gpus, f'{deployment.chip.name} GPU')} for {units.count(load.users, 'user')}."
    )
    subject = "One machine needs" if load.machines == 1 else f"Each of {load.machines:,} machines needs"
    needs = f"{subject} {round_up(budgets.ram_gb):,} GB of RAM and {budgets.cores:,} cores"
    verdict = (
        f"; it is short of {' and '.join(short)}" if short else ", and has them" if host.ram_gb and host.cores else ""
    )
    return sheet.finish(f"{needs}{verdict}.", gpus=None, headline=_HEADLINE, left_out=rules.LEFT_OUT)


def _add_load(sheet: Worksheet, budgets: Budgets, deployment: Deployment) -> None:
    load, placement, plan = budgets.load, deployment.placement, deployment.plan
    sheet.add(rules.MACHINES, load.machines, nodes=placement.machines)
    sheet.add(rules.REPLICAS, load.replicas, replicas=placement.replicas, machines=load.machines)
    sheet.add(
        rules.GPUS,
        load.gpus,
        per_machine=placement.gpus_per_machine,
        replicas=load.replicas,
        each=placement.gpus_per_replica,
    )
    if plan:
        users = plan.service.inputs.users or plan.users_that_fit
        sheet.add(rules.USERS, load.users, users=users, replicas=load.replicas, each=plan.users_per_replica)


def _add_budgets(sheet: Worksheet, budgets: Budgets, host: Host) -> None:
    load = budgets.load
    operands = {
        "weights": load.weights_gb,
        "offload": load.offload_gb,
        "gpus": load.gpus,
        "users": load.users,
        "replicas": load.replicas,
        "prompt": load.prompt_tokens,
        "speed": load.user_tokens_per_s,
        "width": host.bytes_per_token,
        "payload": host.payload_bytes,
        "window": host.arrival_window_s,
        "inbound": budgets.network_in_gbps,
        "outbound": budgets.network_out_gbps,
        "read": host.read_gb_per_s,
        "transfer": host.transfer_gb_per_s,
        "init": host.init_s,
    }
    for rule, value in (
        (rules.RAM, budgets.ram_gb),
        (rules.CORES, budgets.cores),
        (rules.NETWORK_IN, budgets.network_in_gbps),
        (rules.NETWORK_OUT, budgets.network_out_gbps),
        (rules.NETWORK, budgets.network_gbps),
        (rules.STARTUP_OVERLAPPED, budgets.startup_overlapped_s),
        (rules.STARTUP_SERIAL, budgets.startup_serial_s),
    ):
        sheet.add(rule, value, "calculated", "", **operands)


def _check(sheet: Worksheet, budgets: Budgets, host: Host) -> list[str]:
    """Records the findings, and returns the resources that are short."""
    short = []
    for code, name, field, needed, fitted, unit in (
        ("ram", "RAM", "ram_gb", budgets.ram_gb, host.ram_gb, "GB"),
        ("cores", "cores", "cores", budgets.cores, host.cores, "cores"),
        ("network", "network", "port_gbps", budgets.network_gbps, host.port_gbps, "Gb/s"),
    ):
        enough = units.show(round_up(needed), unit)
        if fitted is None:
            sheet.find(
                f"{code}_unknown", "conditional", f"Nothing is stated for the machine's {name}.", f"It needs {enough}."
            )
            sheet.ask(f"host.{field}", f"What does each machine have for {name}?")
        elif not within(needed, fitted):
            short.append(name)
            text = f"Short of {name} by {units.show(needed - fitted, unit)}: {units.show(fitted, unit)} fitted."
            sheet.find(f"{code}_short", "insufficient", text, f"Fit at least {enough}.")
    limit, balanced_gb = host.startup_limit_s, RAM_TO_VRAM_BALANCE * budgets.load.vram_gb
    if limit and not within(budgets.startup_serial_s, limit):
        best_misses = not within(budgets.startup_overlapped_s, limit)
        if best_misses:
            short.append("start-up time")
        sheet.find(
            "startup_slow",
            "insufficient" if best_misses else "conditional",
            f"Start-up takes {budgets.startup_overlapped_s:,.1f} to {budgets.startup_serial_s:,.1f} s, "
            f"and {units.show(limit, 's')} is allowed.",
            f"Allow {round_up(budgets.startup_serial_s):,} s, or speed up the drives or the initialisation.",
        )
    if host.ram_gb and host.ram_gb < balanced_gb:
        sheet.remark(
            "ram_balance", f"RAM is under 1.5 × the VRAM in use, which would be {units.show(balanced_gb, 'GB')}."
        )
    return short


def _budget_rows(budgets: Budgets, host: Host) -> Rows:
    network = {"In": budgets.network_in_gbps, "Out": budgets.network_out_gbps}
    startup = {"Overlapped": budgets.startup_overlapped_s, "Serial": budgets.startup_serial_s}
    groups = (
        ("RAM", "GB", {"Needed": budgets.ram_gb}, "Fitted", host.ram_gb),
        ("Cores", "cores", {"Needed": budgets.cores}, "Fitted", host.cores),
        ("API network", "Gb/s", network, "Port", host.port_gbps),
        ("Start-up", "s", startup, "Allowed", host.startup_limit_s),
    )
    return [
        {
            "budget": budget,
            "unit": unit,
            "bar": bar,
            "amount": float(amount),
            "text": units.show(amount, unit),
            "kind": "fitted" if bar == fitted_name else "short" if fitted and not within(amount, fitted) else "needed",
        }
        for budget, unit, needs, fitted_name, fitted in groups
        for bar, amount in {**needs, fitted_name: fitted}.items()
        if amount is not None
    ]
