"""What the predicted speed means for a plan, in a buyer's words."""

from nodehour.result.ranged import Ranged
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.presets import READING_TOKENS_PER_S
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.runs import shipped_publisher_counts
from nodehour.serving.replica.speed import Calibration, Estimate, MeasurementDoubt, Speed
from nodehour.serving.replica.targets import Targets
from nodehour.serving.report.fixes import fix
from nodehour.text import units

CODES = {"first_token_s": "first_token_slow", "user_tokens_per_s": "user_speed_short"}
_SLOW_FIRST_TOKEN_S, _A_LITTLE_MORE = 10, 1.03
_NEXT_TURN_S = 30  # a planning figure for the time until a conversation's next request
_DOUBTS = {
    MeasurementDoubt.IMPOSSIBLE: "it is faster than those GPUs' peak arithmetic and bandwidth allow, "
    "so predictions set it aside",
    MeasurementDoubt.NO_ROOM: "the model would not fit the GPUs measured",
    MeasurementDoubt.FAST: "it lies far above its prediction, so predictions follow it only in part",
    MeasurementDoubt.SLOW: "it lies far below its prediction",
}


def _span(figure: Ranged, unit: str) -> str:
    return f"a measured {figure} {unit}" if figure.is_measured else f"{figure} {unit}"


def check_speed(sheet: Worksheet, plan: ServingPlan, speed: Speed, estimate: Estimate) -> None:
    inputs = plan.service.inputs
    sheet.comparisons.append(_limit(plan, plan.choice.candidate.speed or speed))
    if speed.calibration and speed.calibration.is_followed:
        gain = speed.calibration.scale.tokens_per_s
        gap = f"is {abs(gain - 1):.0%} {'above' if gain > 1 else 'below'}" if round(gain, 2) != 1 else "matches"
        sheet.comparisons.append(f"Speeds follow your measurement, which {gap} its prediction.")
        if speed.calibration.measured.first_token_ms:
            sheet.comparisons.append("The first token here leaves out any opening rush that it had.")
    if not plan.targets.names and inputs.is_waited_for and plan.service.model.architecture.generates:
        sizes = "memory and throughput size" if plan.service.wanted_tokens_per_s else "memory sizes"
        sheet.ask("serving.user_tokens_per_s", f"How fast must replies be? With no target, only {sizes} the plan.")
        if (
            estimate.user_tokens_per_s.value < READING_TOKENS_PER_S
            or estimate.first_token_s.value > _SLOW_FIRST_TOKEN_S
        ):
            sheet.remark(
                "slow",
                "Replies would feel slow to people who wait for them.",
                "Set a speed target.",
                fix("Size for a comfortable speed.", response="comfortable"),
            )
    _check_cache_hits(sheet, plan, estimate)
    _check_evidence(sheet, speed)
    check_measurement(sheet, speed.calibration)


def _check_cache_hits(sheet: Worksheet, plan: ServingPlan, estimate: Estimate) -> None:
    """Remarks on a cache too small for the hits, which need an earlier request's cache to outlast the new ones."""
    inputs = plan.service.inputs
    if inputs.cached_tokens <= inputs.shared_prefix_tokens or not plan.speed:
        return
    spare_tokens = (plan.speed.slots - plan.users_per_replica) * (inputs.context_tokens - inputs.shared_prefix_tokens)
    new_tokens_per_s = (
        estimate.tokens_per_s.value / inputs.output_tokens * (inputs.context_tokens - inputs.cached_tokens)
    )
    # Users at once send their next request as the last ends, so nothing has time to be pushed out.
    if plan.load.is_rate and (kept_s := spare_tokens / new_tokens_per_s) < _NEXT_TURN_S:
        sheet.remark(
            "cache_too_small_for_hits",
            f"The cache left over keeps a finished request for about {units.rounded(kept_s)} s, which may be too short "
            f"for {units.percent(inputs.cache_hit_rate)} hits.",
            "Confirm the hit rate, or state a lower one.",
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
        rescaled = speed.calibration and speed.calibration.doubt != MeasurementDoubt.IMPOSSIBLE
        basis = "Rescaled by your measurement, the prediction for" if rescaled else "The prediction for"
        sheet.comparisons.append(
            f"{basis} a replica is {_span(estimate.tokens_per_s, 'tokens/s')}, with "
            f"{units.count(estimate.users, 'user')} at {speed.setup.prompt_tokens:,} tokens in and "
            f"{speed.setup.output_tokens:,} out."
        )


def _limit(plan: ServingPlan, speed: Speed) -> str:
    """Returns a sentence on what stops a replica from taking more."""
    most = plan.capacity("expected")
    beyond = speed.at(_A_LITTLE_MORE * most if plan.load.is_rate else most + 1)
    missed = (
        plan.choice.candidate.own_targets(plan.targets).missed_by(beyond.at_percentile) if beyond.load > most else []
    )
    causes = {"first_token_s": "The first-token target", "user_tokens_per_s": "The per-user target"}
    if plan.load.is_rate:
        cause = causes[missed[0]] if missed else "Throughput"
        return f"{cause} limits a replica to {units.rounded(most)} requests per second."
    return f"{causes[missed[0]] if missed else 'Memory'} limits a replica to {units.count(most, 'user')}."


def _at_percentile(plan: ServingPlan) -> str:
    percentile = plan.service.inputs.percentile
    return "" if percentile == "mean" else f" at {percentile}"


def describe_miss(plan: ServingPlan, estimate: Estimate, name: str) -> str:
    """Returns a sentence on how the busiest replica falls short of a target."""
    wanted, at = Targets.of(plan.service.inputs).figure(name), _at_percentile(plan)
    if name == "first_token_s":
        return f"The first token takes {_span(estimate.percentile_first_token_s, 's')}{at}, and {wanted} is wanted."
    return f"Each user gets {_span(estimate.percentile_user_tokens_per_s, 'tokens/s')}{at}, and {wanted} are wanted."


def best_figure(plan: ServingPlan, name: str) -> str:
    """Returns what a lone user gets on the quickest shape, for a target that is out of reach."""
    quickest = plan.search.quickest(Targets.of(plan.service.inputs))
    assert quickest and quickest.lone_latency, "a target is eased only from a shape that holds a request"
    first_token_s, token_s = quickest.lone_latency
    figure = (
        f"{units.rounded(first_token_s)} s" if name == "first_token_s" else f"{units.rounded(1 / token_s)} tokens/s"
    )
    return f"{figure}{_at_percentile(plan)} on {quickest.shape}"


def describe_best(plan: ServingPlan, name: str) -> str:
    wanted, best = Targets.of(plan.service.inputs).figure(name), best_figure(plan, name)
    if name == "first_token_s":
        return f"Even a lone user waits {best} for a first token, and {wanted} is wanted."
    return f"Even a lone user gets only {best}, and {wanted} are wanted."


def describe_throughput(plan: ServingPlan, wanted: float, copies: int = 1) -> str:
    load = "At the speed wanted per user" if plan.targets.names else "At full load"
    total = Ranged(*(copies * plan.most_tokens_per_s(end) for end in ("expected", "cautious", "hopeful")))
    return f"{load} the replicas give {total} tokens/s, and {units.figure(wanted, 4)} are wanted."


def _check_evidence(sheet: Worksheet, speed: Speed) -> None:
    chip = speed.setup.chip
    gaps = shipped_publisher_counts().gaps(speed.setup)
    if gaps:
        assumed = "" if chip.bf16_tflops else " The chip gives no BF16 peak, so one is assumed."
        text = f"Few measured runs or none have {', or '.join(gaps)}, so the range is wider.{assumed}"
        sheet.remark("outside_evidence", text)
