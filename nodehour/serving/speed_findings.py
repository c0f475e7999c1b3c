"""What the predicted speed means for a plan, in a buyer's words."""

from nodehour import units
from nodehour.ranged import Ranged
from nodehour.scenario.serving import Serving
from nodehour.serving.findings import describe_with_gpus
from nodehour.serving.plan import Plan
from nodehour.serving.runs import shipped_evidence
from nodehour.serving.search import speeds_of_any_shape, unconstrained, without_first_token_target
from nodehour.serving.speed import Calibration, Doubt, Estimate, Speed
from nodehour.serving.targets import Verdict, latency_verdicts
from nodehour.summary import State
from nodehour.worksheet import Worksheet

# With no target, a plan slower than this gets a remark: it is about the pace of reading.
_SLOW_TOKENS_PER_S, _SLOW_FIRST_TOKEN_S = 10, 10
_HANDFUL_OF_USERS, _SEATS_UNUSED = 8, 10  # a replica held to so few, with room for this many times more, is wasted
_DOUBTS = {
    Doubt.IMPOSSIBLE: "it is faster than those GPUs' peak arithmetic and bandwidth allow, so predictions set it aside",
    Doubt.NO_ROOM: "the model would not fit the GPUs measured",
    Doubt.FAST: "it lies far above its prediction, so predictions follow it only in part",
    Doubt.SLOW: "it lies far below its prediction",
}


def _span(figure: Ranged, unit: str) -> str:
    return f"a measured {figure} {unit}" if figure.is_measured else f"{figure} {unit}"


def check_speed(sheet: Worksheet, plan: Plan, speed: Speed, estimate: Estimate) -> None:
    load = f"Speeds are for {units.count(estimate.users, 'user')} on a replica; a range holds 8 runs in 10."
    sheet.comparisons.append(f"{load} {_limit(plan, speed)}")
    if speed.calibration and speed.calibration.is_followed:
        gain = speed.calibration.scale.tokens_per_s
        gap = f"is {abs(gain - 1):.0%} {'above' if gain > 1 else 'below'}" if round(gain, 2) != 1 else "matches"
        sheet.comparisons.append(f"They follow your measurement, which {gap} its prediction.")
    for name, verdict in plan.verdicts.items():
        if verdict:
            _report_miss(sheet, plan, estimate, name, "insufficient" if verdict == Verdict.MISSED else "conditional")
    inputs, verdicts = plan.service.inputs, plan.verdicts.values()
    if not (inputs.first_token_s or inputs.user_tokens_per_s):
        sizes = "memory and throughput size" if inputs.target_tokens_per_s else "memory sizes"
        sheet.ask("serving.user_tokens_per_s", f"How fast must replies be? With no target, only {sizes} the plan.")
        if estimate.user_tokens_per_s.value < _SLOW_TOKENS_PER_S or estimate.first_token_s.value > _SLOW_FIRST_TOKEN_S:
            sheet.remark("slow", "Replies would feel slow to people who wait for them.", "Set a speed target.")
    elif inputs.first_token_s and not (inputs.gpus or inputs.replicas or Verdict.MISSED in verdicts):
        _price_first_token(sheet, plan)
    _check_suits_target(sheet, plan, speed)
    _check_evidence(sheet, speed)
    check_measurement(sheet, speed.calibration)


def _price_first_token(sheet: Worksheet, plan: Plan) -> None:
    """Near what a lone user gets, a target takes many more GPUs for a little less waiting."""
    relaxed = without_first_token_target(plan)
    if plan.service.inputs.user_tokens_per_s and relaxed.estimate and 2 * relaxed.placement.gpus <= plan.placement.gpus:
        sheet.remark(
            "first_token_costly",
            f"The first-token target is costly: without it, {units.count(relaxed.placement.gpus, 'GPU')} would do, "
            f"with a first token in {_span(relaxed.estimate.first_token_s, 's')}.",
        )


def _check_suits_target(sheet: Worksheet, plan: Plan, speed: Speed) -> None:
    most = plan.most_users_per_replica
    if (
        most <= _HANDFUL_OF_USERS
        and most * _SEATS_UNUSED <= speed.seats
        and most < (plan.service.inputs.users or speed.seats)
    ):
        sheet.remark(
            "chip_suits_target_badly",
            f"{plan.chip.name} suits this target badly: it holds a replica to {units.count(most, 'user')}, where "
            f"memory has room for {speed.seats:,}.",
            "Compare the other chips, take lighter weights or ease the target.",
        )


def check_measurement(sheet: Worksheet, known: Calibration | None) -> None:
    if known and known.doubt:
        lengths = f"{known.setup.prompt_tokens:,} tokens in and {known.setup.output_tokens:,} out"
        load = f"{units.count(known.users, 'user')} at {lengths}"
        text = f"Your measurement is doubtful: read as {load}, {_DOUBTS[known.doubt]}."
        fix = "State the benchmark's own lengths and users, and check its chip, GPUs and precision."
        sheet.find("measurement_doubtful", "conditional", text, fix)


def compare_with_desk(sheet: Worksheet, speed: Speed, estimate: Estimate) -> None:
    if not estimate.tokens_per_s.is_measured:
        rescaled = speed.calibration and speed.calibration.doubt != Doubt.IMPOSSIBLE
        basis = "Rescaled by your measurement, the prediction for" if rescaled else "The prediction for"
        sheet.comparisons.append(
            f"{basis} a replica is {_span(estimate.tokens_per_s, 'tokens/s')}, with "
            f"{units.count(estimate.users, 'user')} at {speed.setup.prompt_tokens:,} tokens in and "
            f"{speed.setup.output_tokens:,} out."
        )


def _limit(plan: Plan, speed: Speed) -> str:
    most = plan.most_users_per_replica
    cause = "Memory"
    if most < speed.seats:
        now, beyond = (latency_verdicts(plan.service.inputs, speed.at(users)) for users in (most, most + 1))
        first_token = beyond.get("first_token_s") != now.get("first_token_s")
        cause = "The first-token target" if first_token else "The per-user target"
    return f"{cause} limits a replica to {units.count(most, 'user')}."


def describe_miss(inputs: Serving, name: str, busiest: Estimate, full: Estimate, replicas: int) -> tuple[str, str]:
    """The code and the text of the finding for a target, by the name of its input."""
    wanted = units.figure(getattr(inputs, name), 6 if inputs.stated(name) else 4)
    if name == "first_token_s":
        return (
            "first_token_slow",
            f"The first token takes {_span(busiest.first_token_s, 's')}, and {wanted} s is wanted.",
        )
    if name == "user_tokens_per_s":
        return (
            "user_speed_short",
            f"Each user gets {_span(busiest.user_tokens_per_s, 'tokens/s')}, and {wanted} are wanted.",
        )
    load = "At the speed wanted for each user" if inputs.first_token_s or inputs.user_tokens_per_s else "At full load"
    total = _span(full.tokens_per_s.times(replicas), "tokens/s")
    return "throughput_short", f"{load} the replicas give {total}, and {wanted} are wanted."


def _report_miss(sheet: Worksheet, plan: Plan, estimate: Estimate, name: str, state: State) -> None:
    code, text = describe_miss(
        plan.service.inputs, name, estimate, plan.full_estimate or estimate, plan.working_replicas
    )
    free = unconstrained(plan)
    if free.works and not free.verdicts.get(name):
        fix = f"It is met by {describe_with_gpus(free)}."
    else:
        fix = "Add replicas." if name == "target_tokens_per_s" else _best_possible(plan, name)
    sheet.find(code, state, text, fix)


def _best_possible(plan: Plan, name: str) -> str:
    alone = {speed.setup.shape: speed.at(1) for speed in speeds_of_any_shape(plan)}
    if name == "first_token_s":
        shape = min(alone, key=lambda each: alone[each].first_token_s)
        best = f"waits {_span(alone[shape].first_token_s, 's')}: shorten the prompt"
    else:
        shape = min(alone, key=lambda each: alone[each].token_s)
        best = f"gets {_span(alone[shape].user_tokens_per_s, 'tokens/s')}: take lighter weights"
    return f"At best, a lone user on {shape} {best}, change the chip or ease the target."


def _check_evidence(sheet: Worksheet, speed: Speed) -> None:
    chip = speed.setup.chip
    gaps = shipped_evidence().gaps(speed.setup)
    if gaps:
        assumed = "" if chip.bf16_tflops else " The chip gives no BF16 peak, so one is assumed."
        text = f"Few measured runs or none have {', or '.join(gaps)}, so the range is wider.{assumed}"
        sheet.remark("outside_evidence", text)
