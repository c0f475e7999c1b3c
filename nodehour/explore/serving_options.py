"""The search over chip, precision and shape for a serving workload."""

from collections.abc import Iterable, Iterator
from typing import Any

from nodehour.catalog import Chip
from nodehour.cost.payments import payments_for, total
from nodehour.cost.prices import Prices
from nodehour.explore.changes import changed
from nodehour.explore.options import Option, Options
from nodehour.model import WEIGHT_FORMATS
from nodehour.scenario.presets import READING_TOKENS_PER_S
from nodehour.serving.comparing import best_weights, native_four_bits, speed_floor
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan, Verdict
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.shards import shape_problem
from nodehour.text import units
from nodehour.text.money import short_money

_WIDTHS = (1, 2, 4, 8)
_FREE = {"engine.tp": None, "engine.pp": None, "replicas": None}
_HELD_TO_A_SPEED = (
    f"All are held to the same speed per user: your target, or else {READING_TOKENS_PER_S} tokens/s unless the work "
    "is batch. "
)
_METHOD = (
    "Tried: 16, 8 and 4-bit weights, each on its best shape and on replicas of 1, 2, 4 and 8 GPUs. {held}Fastest "
    "costs at most three times the cheapest, or what you pay now. Safest keeps your precision, takes the cautious "
    "count, and can lose a replica."
)


def serving_options(now: Deployment, plan: ServingPlan, prices: Prices, chips: Iterable[Chip]) -> Options:
    """Returns the options. Owned GPUs fix the chip and the cost, so theirs are ranked by the GPUs that a user takes."""
    owned = now.service.inputs.gpus
    found = {_identity(now, plan): _option(now, plan, now, {}, prices)} if plan.works else {}
    for chip in [now.chip] if owned else chips:
        is_rival = chip is now.chip or bool(prices.rates_of(chip) and prices.rates_of(now.chip))
        for trial, there, changes in _trials(now, chip, prices, is_rival=is_rival):
            if there.works and _identity(trial, there) not in found:
                found[_identity(trial, there)] = _option(trial, there, now, changes, prices)
    return Options(
        found=list(found.values()),
        chip=now.chip,
        pace_title=f"{_pace_title(plan)}, predicted",
        size_title="GPUs for each 100 users" if owned else "GPUs",
        cost_title=f"Rent per month, {prices.currency}",
        method=_METHOD.format(held=_HELD_TO_A_SPEED * plan.service.model.architecture.generates),
        cheapest_name="Most users" if owned else "Cheapest",
    )


def _pace_title(plan: ServingPlan) -> str:
    return "Tokens/s per user" if plan.service.model.architecture.generates else "Seconds to a result"


def _trials(
    now: Deployment, chip: Chip, prices: Prices, *, is_rival: bool
) -> Iterator[tuple[Deployment, ServingPlan, dict[str, Any]]]:
    """Yields the plans to try. A chip that cannot be ranked gets only the present precision and its own best."""
    service, inputs = now.service, now.service.inputs
    on_chip: dict[str, Any] = {**_FREE, **({} if chip is now.chip else {"chip": chip.id, "gpus_per_machine": None})}
    # A benchmark that names no precision is of the scenario's, and must not follow it to another.
    kept = {"measured.weights": service.weights} if inputs.measured and not inputs.measured.weights else {}
    precisions = dict.fromkeys([*(_precisions(now, chip) if is_rival else ()), best_weights(service, chip)])
    tries = [on_chip, *({**on_chip, **kept, "weights": each} for each in precisions if each != service.weights)]
    if is_rival:
        widths = [tp for tp in _WIDTHS if not shape_problem(service, ReplicaShape(tp, 1))]
        tries += [{**each, "engine.tp": tp} for each in tries for tp in widths if tp <= chip.gpus_per_machine]
        spare = {"redundancy": "replica"} if inputs.redundancy == "none" and not now.site_adds_spares else {}
        tries.append({**on_chip, **spare, "confidence": "cautious"})
    for changes in tries:
        trial = now.with_inputs(changed(inputs, changes), prices.catalog)
        if trial.plan and _is_too_slow_to_read(trial.plan):
            changes = {**changes, "user_tokens_per_s": speed_floor(service)}
            trial = now.with_inputs(changed(inputs, changes), prices.catalog)
        if trial.plan:
            yield trial, trial.plan, changes


def _is_too_slow_to_read(plan: ServingPlan) -> bool:
    floor = speed_floor(plan.service)
    return bool(floor and plan.estimate and plan.estimate.percentile_user_tokens_per_s.value < floor)


def _precisions(now: Deployment, chip: Chip) -> list[str]:
    """Returns the precisions no wider than the checkpoint, since widening brings nothing back."""
    widest = now.service.model.architecture.quantisation.weights.bits
    formats = (("bf16", 16), ("fp8", 8), (native_four_bits(chip) or "int4", 4))
    return [name for name, bits in formats if bits <= widest]


def _identity(trial: Deployment, plan: ServingPlan) -> tuple[object, ...]:
    return plan.chip.id, plan.service.weights, plan.shape, plan.placement.replicas, plan.spare_replicas, trial.gpus


def _option(trial: Deployment, plan: ServingPlan, now: Deployment, changes: dict[str, Any], prices: Prices) -> Option:
    assert plan.estimate, "a plan that works has a speed"
    payments = payments_for(trial, prices)
    owned, weights, gpus = now.service.inputs.gpus, plan.service.weights, sum(each.gpus for each in payments)
    is_slow, speed = _is_too_slow_to_read(plan), plan.estimate.user_tokens_per_s
    rent = None if owned else total(payments)
    cost = f"{short_money(rent, prices.currency)} per month" if rent else ""
    is_narrower = WEIGHT_FORMATS[weights].bits < WEIGHT_FORMATS[now.service.weights].bits
    shape = f"{plan.placement.replicas:,} × {plan.shape}" + (
        f", {plan.spare_replicas} spare" if plan.spare_replicas else ""
    )
    if prefill := plan.choice.prefill:
        shape += f", and {prefill.placement.gpus:,} {prefill.worker.candidate.chip.name} for prefill"
    plans = [each.plan for each in trial.at_each_site if each.plan]
    most_users = sum(each.most_users for each in plans)
    shape += " at the first site" * (len(plans) > 1)
    caveats = {
        "Misses the speed target.": plan.verdict == Verdict.MISSED,
        "May miss the speed target.": plan.verdict == Verdict.UNLIKELY,
        f"Under {READING_TOKENS_PER_S} tokens/s per user.": is_slow,
        "Fewer bits can change the answers: evaluate first.": is_narrower,
    }
    replies, wait = plan.service.model.architecture.generates, plan.estimate.first_token_s
    keeps_pace = not now.plan or speed.high >= now.plan.user_tokens_per_s
    marks = (plan.verdict == Verdict.MET, not is_narrower, bool(plan.spare_replicas and plan.has_spares), keeps_pace)
    return Option(
        chip=plan.chip,
        title=f"{gpus:,} {plan.chip.name}, {weights.upper()}, {shape}",
        outcome=(
            (f"{speed} tokens/s per user, and a first token in {wait} s." if replies else f"A result in {wait} s.")
            # Requests that come at a set rate run out of speed long before they run out of room.
            + ("" if plan.service.wanted_tokens_per_s else f" Room for {units.count(most_users, 'user')}.")
        ),
        caveat=" ".join(text for text, holds in caveats.items() if holds),
        size=100 * gpus / most_users if owned else gpus,
        cost=rent,
        rate=payments[0].rate if rent else None,
        amount_text=cost or (units.count(most_users, "user") if owned else units.count(gpus, "GPU")),
        pace=speed.value if replies else wait.value,
        slowness=1 / speed.value if replies else wait.value,
        safety=sum(mark / 2**place for place, mark in enumerate(marks, 1)),  # each outweighs all that follow it
        will_do=all(each.meets_targets and each.has_spares for each in plans) and not is_slow,
        in_use=trial is now,
        changes=changes,
        cells={
            "Chip": plan.chip.name,
            "GPUs": f"{gpus:,}",
            "Weights": weights.upper(),
            "Replicas": shape,
            "Rent per month": short_money(rent, prices.currency) if rent else "no price",
            _pace_title(plan): str(speed if replies else wait),
        },
    )
