"""The rows behind the speed charts and the table of nearest measured runs."""

from nodehour.scenario.engine import ENGINES
from nodehour.serving.plan import Plan
from nodehour.serving.runs import nearest_runs
from nodehour.serving.speed import Estimate, Speed
from nodehour.serving.speed_lines import TOKEN_PARTS, token_parts_ms
from nodehour.serving.targets import latency_verdicts
from nodehour.summary import Rows

_CURVE_POINTS = 16


def load_curve(plan: Plan, speed: Speed) -> Rows:
    """One replica, from a single user to all that its memory holds."""
    inputs = plan.service.inputs
    loads = {round(speed.seats ** (point / _CURVE_POINTS)) for point in range(_CURVE_POINTS + 1)}
    return [
        {
            "users": estimate.users,
            "tokens_per_s": estimate.tokens_per_s.value,
            "user_tokens_per_s": estimate.user_tokens_per_s.value,
            "user_low": estimate.user_tokens_per_s.low,
            "user_high": estimate.user_tokens_per_s.high,
            "first_token_s": estimate.first_token_s.value,
            "target": inputs.user_tokens_per_s,
            "meets_targets": not any(latency_verdicts(inputs, estimate).values()),
            "chosen": estimate.users == plan.users_per_replica,
        }
        for estimate in map(speed.at, sorted({*loads, plan.users_per_replica}))
    ]


def token_time(speed: Speed, estimate: Estimate) -> Rows:
    """The longest part first: it is what limits each user's speed."""
    parts = sorted(token_parts_ms(speed, estimate.users).items(), key=lambda part: -part[1])
    return [
        {"part": TOKEN_PARTS[name], "ms": ms * estimate.scale.token_s, "longest": name == parts[0][0]}
        for name, ms in parts
        if ms > 1e-6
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
            "users": int(cells["concurrency"]) if cells["concurrency"] else None,
            "tokens_per_s": float(cells["output_tokens_per_s"]),
            "user_tokens_per_s": 1e3 / float(cells["tpot_ms"]) if cells["tpot_ms"] else None,
            "publisher": cells["publisher"],
            "source_url": cells["source_url"],
        }
        for cells, setup in nearest_runs(speed.setup, estimate.users)
    ]
