"""How sure the GPU count is, what falls short where it is too low, and when a target is near the chip's limit."""

from functools import partial

from nodehour.result.summary import State
from nodehour.result.worksheet import Worksheet
from nodehour.serving.knee import is_near_floor, knee_of, knee_rows
from nodehour.serving.plan import ServingPlan, Verdict
from nodehour.serving.replica.speed import Estimate
from nodehour.serving.report.fixes import eased_targets_fix, fix, hardware_fixes
from nodehour.serving.report.speed_findings import CODES, describe_best, describe_miss, describe_throughput
from nodehour.text import units

_BENCHMARK = "Confirm it with a benchmark."


def check_count(sheet: Worksheet, plan: ServingPlan, estimate: Estimate) -> None:
    """Records how sure the count is and what falls short, for a plan whose replicas hold its users."""
    if plan.out_of_reach:
        _report_out_of_reach(sheet, plan)
        return
    _compare_counts(sheet, plan)
    if plan.verdict > Verdict.LIKELY:
        _report_shortfall(sheet, plan, estimate, "insufficient" if plan.verdict == Verdict.MISSED else "conditional")
    else:
        _check_certainty(sheet, plan, estimate)
    if knee := knee_of(plan):
        now, eased = plan.targets.figure(knee.name), knee.eased.figure(knee.name)
        sheet.remark(
            "target_near_limit",
            f"The target is costly on this chip: {plan.targets.wanted(knee.name)} needs "
            f"{units.count(plan.gpus, 'GPU')}, and {eased} needs {knee.gpus:,}.",
            f"Ask whether {now} is needed.",
        )
        if is_near_floor(plan, knee.name):
            sheet.tables["knee"] = partial(knee_rows, plan, knee.name)


def _compare_counts(sheet: Worksheet, plan: ServingPlan) -> None:
    if (counts := plan.counts) and counts.hopeful.gpus < counts.cautious.gpus:
        sheet.comparisons.append(
            f"The expected count is {counts.expected.gpus:,}, with an 80% range of {counts.hopeful.gpus:,} to "
            f"{counts.cautious.gpus:,}; the cautious count is {counts.cautious.gpus:,}."
        )


def _report_out_of_reach(sheet: Worksheet, plan: ServingPlan) -> None:
    gpus = None if plan.is_on_stated_hardware else plan.gpus
    fixes = [*hardware_fixes(plan), eased_targets_fix(plan, plan.targets, gpus)]
    for name in plan.out_of_reach:
        advice = "Ease the target, take lighter weights or change the chip."
        sheet.find(CODES[name], "insufficient", describe_best(plan, name), advice, *fixes)
    name = plan.out_of_reach[0]
    sheet.remark("target_near_limit", f"The figures here are for {plan.targets.wanted(name)}, which is within reach.")
    if plan.load.is_stated and not plan.is_on_stated_hardware:
        sheet.tables["knee"] = partial(knee_rows, plan, name)


def _report_shortfall(sheet: Worksheet, plan: ServingPlan, estimate: Estimate, state: State) -> None:
    keeps_up = not plan.load.is_rate or estimate.load >= plan.load_per_replica
    missed = plan.targets.missed_by(estimate.at_percentile) if keeps_up else []
    found = {CODES[name]: describe_miss(plan, estimate, name) for name in missed}
    wanted, fixes = plan.service.wanted_tokens_per_s, hardware_fixes(plan)
    if not found:
        too_many = f"A replica takes {units.count(plan.most_users_per_replica, 'user')} at the speed wanted."
        found["throughput_short"] = describe_throughput(plan, wanted) if wanted else too_many
    for code, text in found.items():
        sheet.find(code, state, text, "Add GPUs, or ease the target.", *fixes)


def report_cautious_count(sheet: Worksheet, count: int, **hardware: int) -> None:
    text = f"Until a benchmark confirms it, this could take up to {units.count(count, 'GPU')}."
    cautious = fix(f"Buy the cautious {count:,}.", confidence="cautious", **hardware)
    sheet.find("count_unconfirmed", "conditional", text, _BENCHMARK, cautious)


def _check_certainty(sheet: Worksheet, plan: ServingPlan, estimate: Estimate) -> None:
    inputs, counts = plan.service.inputs, plan.counts
    if not plan.load.is_stated:
        if inputs.confidence == "expected" and plan.verdict:
            users = plan.working_replicas * plan.capacity("cautious")
            text = f"The number of users is the expected one, and the cautious one is {users:,}."
            sheet.find(
                "count_unconfirmed", "conditional", text, _BENCHMARK, fix("Count cautiously.", confidence="cautious")
            )
    elif plan.verdict and counts and counts.cautious.gpus > plan.gpus:
        gpus = counts.cautious.gpus
        hardware = {"gpus": gpus} if inputs.gpus else {}
        if inputs.replicas:
            hardware["replicas"] = counts.cautious.placement.replicas
        report_cautious_count(sheet, gpus, **hardware)
    elif inputs.confidence == "expected" and not plan.is_on_stated_hardware and plan.speed:
        # A few replicas have load to spare, and yet the speed itself may be lower than predicted.
        is_confirmed = plan.speed.is_of_measured_setup
        for name in () if is_confirmed else plan.targets.missed_by(estimate.slowest_at_percentile):
            sheet.find(CODES[name], "conditional", describe_miss(plan, estimate, name), _BENCHMARK)
