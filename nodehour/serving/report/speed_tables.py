"""The rows behind the speed charts and the table of nearest measured runs."""

from nodehour.result.summary import Rows
from nodehour.scenario.engine import ENGINES
from nodehour.scenario.serving import MeasuredLoad, MeasuredServing
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.calibration import measured_replica
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.runs import nearest_runs
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.speed import MOST_UTILISATION, Estimate, Speed
from nodehour.serving.replica.targets import Targets
from nodehour.serving.report.speed_lines import TOKEN_PARTS, token_parts_ms
from nodehour.text.rounding import round_up

_CURVE_POINTS, _LIGHTEST_LOAD = 16, 0.01
_ENDS = ("", "_low", "_high")


def load_curve(plan: ServingPlan, speed: Speed) -> Rows:
    """Returns the speeds of one replica, from a single user to all that it can hold or sustain."""
    targets, chosen = Targets.of(plan.service.inputs), plan.estimate
    steps = [point / _CURVE_POINTS for point in range(_CURVE_POINTS + 1)]
    if plan.load.is_rate:
        most = MOST_UTILISATION * speed.sustained_requests_per_s(speed.slots)
        estimates = [speed.at(most * max(step, _LIGHTEST_LOAD)) for step in steps]
    else:
        estimates = [speed.at(round(speed.slots**step)) for step in steps]
    by_load = {each.load: each for each in (*estimates, chosen) if each}
    return [
        {
            "users": round_up(estimate.users),
            "tokens_per_s": estimate.tokens_per_s.value,
            "user_tokens_per_s": estimate.percentile_user_tokens_per_s.value,
            "user_low": estimate.percentile_user_tokens_per_s.low,
            "user_high": estimate.percentile_user_tokens_per_s.high,
            "first_token_s": estimate.percentile_first_token_s.value,
            "target": targets.user_tokens_per_s,
            "meets_targets": targets.are_met_by(estimate.at_percentile),
            "chosen": estimate is chosen,
        }
        for _, estimate in sorted(by_load.items())
    ]


def measured_loads(service: Service) -> Rows:
    """Returns a benchmark's loads, and the prediction for its own setup over their range, before any rescaling."""
    measured, chip = service.measured, service.measured_chip
    assert measured and chip, "the table is offered only with a measurement"
    every: tuple[MeasuredServing | MeasuredLoad, ...] = (measured, *measured.other_loads)
    runs = [(each.users, each.tokens_per_s, each.token_ms) for each in every if each.users]
    points: Rows = [
        {"users": users, "total": total, "each": 1e3 / token_ms if token_ms else None, "is_measured": True}
        for users, total, token_ms in runs
    ]
    there, memory = measured_replica(service, measured, chip)
    most = min(memory.users_that_fit, 2 * max(users for users, *_ in runs))
    if not most:
        return points
    speed = Speed(there._replace(load=Load(most)), memory, None)
    loads = {round(most ** (point / _CURVE_POINTS)) for point in range(_CURVE_POINTS + 1)}
    curve = []
    for users in sorted(loads | {users for users, *_ in runs if users < most}):
        estimate = speed.at(users)
        figures = {"total": estimate.tokens_per_s, "each": estimate.user_tokens_per_s}
        ends = {name + end: at for name, ranged in figures.items() for end, at in zip(_ENDS, ranged, strict=True)}
        curve.append({"users": users, **ends, "is_measured": False})
    return curve + points


def token_time(speed: Speed, estimate: Estimate) -> Rows:
    """Returns the parts of a token's time, longest first, since that one limits each user's speed."""
    parts = sorted(token_parts_ms(speed, estimate).items(), key=lambda part: -part[1])
    scale = 1e3 * estimate.token_s.value / sum(ms for _, ms in parts)
    return [
        {"part": TOKEN_PARTS[name], "ms": ms * scale, "longest": name == parts[0][0]} for name, ms in parts if ms > 1e-6
    ]


def nearest(speed: Speed, estimate: Estimate) -> Rows:
    return [
        {
            "model": cells["name"].rpartition("/")[2],
            "chip": setup.chip.name,
            "gpus": setup.shape.gpus,
            "weights": cells["weights"].upper(),
            "engine": ENGINES.get(cells["engine"], cells["engine"].upper()),
            "prompt_tokens": setup.prompt_tokens,
            "output_tokens": setup.output_tokens,
            "users": round(float(cells["concurrency"])) if cells["concurrency"] else None,
            "tokens_per_s": float(cells["output_tokens_per_s"]),
            "user_tokens_per_s": 1e3 / float(cells["tpot_ms"]) if cells["tpot_ms"] else None,
            "publisher": cells["publisher"],
            "source_url": cells["source_url"],
        }
        for cells, setup in nearest_runs(speed.setup, round_up(estimate.users) or 1)
    ]
