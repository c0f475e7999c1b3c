"""What the predicted speed means for a plan, in a buyer's words."""

from nodehour import units
from nodehour.serving.findings import describe
from nodehour.serving.plan import Plan, speeds_of_any_shape, unconstrained, without_first_token_target
from nodehour.serving.runs import shipped_evidence
from nodehour.serving.speed import Calibration, Estimate, Ranged, Speed
from nodehour.serving.targets import Verdict, latency_verdicts
from nodehour.summary import State
from nodehour.worksheet import Worksheet

# With no target, a plan slower than this gets a remark: it is about the pace of reading.
_SLOW_TOKENS_PER_S, _SLOW_FIRST_TOKEN_S = 10, 10
_SUSPECT_SCALE = 3  # a measurement this many times from its prediction is more likely described wrongly


def _span(figure: Ranged, unit: str, times: int = 1) -> str:
    if figure.is_measured:
        return f"a measured {units.figure(figure.value * times, 3)} {unit}"
    return f"{units.rounded(figure.low * times)} to {units.rounded(figure.high * times)} {unit}"


def check_speed(sheet: Worksheet, plan: Plan, speed: Speed, estimate: Estimate) -> None:
    load = f"Speeds are for {units.count(estimate.users, 'user')} on a replica; a range holds 8 runs in 10."
    sheet.comparisons.append(f"{load} {_limit(plan, speed)}")
    if speed.calibration:
        gain = units.figure(speed.calibration.scale.tokens_per_s, 2)
        sheet.comparisons.append(f"They follow your measurement, which is {gain} times its prediction.")
    for name, verdict in plan.verdicts.items():
        if verdict:
            _report_miss(sheet, plan, estimate, name, "insufficient" if verdict == Verdict.MISSED else "conditional")
    inputs, verdicts = plan.service.inputs, plan.verdicts.values()
    if not (inputs.first_token_s or inputs.user_tokens_per_s):
        sheet.ask("serving.user_tokens_per_s", "How fast must replies be? With no target, only memory sizes the plan.")
        if estimate.user_tokens_per_s.value < _SLOW_TOKENS_PER_S or estimate.first_token_s.value > _SLOW_FIRST_TOKEN_S:
            sheet.remark("slow", "That is slow for people who wait for the reply.", "Set a speed target.")
    elif inputs.first_token_s and not (inputs.gpus or inputs.replicas or Verdict.MISSED in verdicts):
        _price_first_token(sheet, plan)
    _check_evidence(sheet, speed)
    _check_measurement(sheet, speed.calibration)


def _price_first_token(sheet: Worksheet, plan: Plan) -> None:
    """Near what a lone user gets, a target takes many more GPUs for a little less waiting."""
    relaxed = without_first_token_target(plan)
    if plan.service.inputs.user_tokens_per_s and relaxed.estimate and 2 * relaxed.placement.gpus <= plan.placement.gpus:
        sheet.remark(
            "first_token_costly",
            f"The first-token target is costly: without it, {units.count(relaxed.placement.gpus, 'GPU')} would do, "
            f"with a first token in {_span(relaxed.estimate.first_token_s, 's')}.",
        )


def _check_measurement(sheet: Worksheet, known: Calibration | None) -> None:
    if known is None:
        return
    gain, fix = known.scale.tokens_per_s, "Check its chip, GPUs, precision and users."
    if not known.fits:
        sheet.remark("measurement_doubtful", "As described, the model would not fit the GPUs that you measured.", fix)
    elif not 1 / _SUSPECT_SCALE < gain < _SUSPECT_SCALE:
        sheet.remark("measurement_doubtful", "Your measurement lies far from its prediction.", fix)


def compare_with_desk(sheet: Worksheet, speed: Speed, estimate: Estimate) -> None:
    if not estimate.tokens_per_s.is_measured:
        basis = "Rescaled by your measurement, the prediction for" if speed.calibration else "The prediction for"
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


def _report_miss(sheet: Worksheet, plan: Plan, estimate: Estimate, name: str, state: State) -> None:
    wanted = units.figure(getattr(plan.service.inputs, name))
    if name == "first_token_s":
        code = "first_token_slow"
        text = f"The first token takes {_span(estimate.first_token_s, 's')}, and {wanted} s is wanted."
    elif name == "user_tokens_per_s":
        code = "user_speed_short"
        text = f"Each user gets {_span(estimate.user_tokens_per_s, 'tokens/s')}, and {wanted} are wanted."
    else:
        total = _span((plan.full_estimate or estimate).tokens_per_s, "tokens/s", plan.working_replicas)
        code, text = "throughput_short", f"At full load the replicas give {total}, and {wanted} are wanted."
    free = unconstrained(plan)
    if free.works and not free.verdicts[name]:
        fix = f"It is met by {describe(free)}, on {units.count(free.placement.gpus, 'GPU')}."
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
