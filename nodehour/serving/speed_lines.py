"""The definitions of the predicted speed's lines, and the writing of them."""

from nodehour import units
from nodehour.ranged import Ranged
from nodehour.rules import Chapter, Operand, Rule
from nodehour.serving.plan import Plan
from nodehour.serving.speed import SUSPECT_GAIN, SUSPECT_GAIN_IF_ASSUMED, Estimate, Speed
from nodehour.serving.timing import BENCHMARK_WAVES
from nodehour.worksheet import Worksheet

SPEED = Chapter(
    "serving_speed",
    "Serving speed",
    "A physical model of one engine step, with constants fitted to public measurements. Figures are means over a "
    f"benchmark in which all users start together and each sends {BENCHMARK_WAVES} requests in turn. A range holds 8 "
    "in 10 runs by publishers left out of the fit, and is wider for experts and where runs are few. Your own "
    "measurement rescales the prediction by measured ÷ predicted for that benchmark, and so carries to other chips. "
    f"It may raise a speed {SUSPECT_GAIN}-fold at most, or {SUSPECT_GAIN_IF_ASSUMED}-fold if it does not state "
    "its prompt and users, and never past what the chips' peak arithmetic and bandwidth allow.",
)
_FITTED = "Nodehour's model, fitted to public measurements"
_SCALE = "{scale:your measurement's scale}"
TOKEN = SPEED.rule(
    "token_ms",
    "Time per output token",
    "ms",
    "({weights:weights read and multiplied} + {cache:KV cache read} + {links:traffic between GPUs} + "
    f"{{overhead:small kernels and engine}} + {{prompts:stalls for other users' prompts}}) × {_SCALE}",
    source=_FITTED,
    note="Experts are read only where a token of the batch uses them. FP8 and FP4 speed up the arithmetic only on "
    "chips that have them. The scale is 1 without a measurement.",
)
FIRST_TOKEN = SPEED.rule(
    "first_token_s",
    "First token",
    "s",
    f"({{own:own prompt}} + {{waiting:waiting for the API and other users}}) × {_SCALE}",
    source=_FITTED,
    note="A shared prefix is taken from the cache.",
)
USER_RATE = SPEED.rule(
    "user_tokens_per_s", "Tokens/s a user", "tokens/s", "1,000 ÷ {token:time per output token}", source=_FITTED
)
REPLICA_RATE = SPEED.rule(
    "replica_tokens_per_s",
    "Tokens/s a replica",
    "tokens/s",
    "{users} × {output} ÷ ({first:first token} + {output} × {token:time per output token} ÷ 1,000) × "
    "{busy:share of users busy}",
    source=_FITTED,
    note="Some users stand idle as a benchmark ends. With a measurement, the share is the one that it shows.",
)
CAPACITY = SPEED.rule(
    "most_tokens_per_s",
    "Tokens/s in all, at full load",
    "tokens/s",
    "{replicas:working replicas} × {rate:tokens/s of a replica with all the users it can take}",
    source=_FITTED,
    note="This is what a target throughput is checked against.",
)
TOKEN_PARTS = {
    "weights": "Weights",
    "cache": "KV cache",
    "prompts": "Others' prompts",
    "links": "GPU links",
    "overhead": "Overheads",
}


def token_parts_ms(speed: Speed, users: int) -> dict[str, float]:
    """Before any measurement's scale, keyed as TOKEN_PARTS."""
    requests = BENCHMARK_WAVES * users
    weights, cache, links, overhead = step = speed.replica.step(
        speed.replica.mean_batch(users, speed.seats, requests), 0
    )
    token_s = speed.replica.closed_loop(users, speed.seats, requests).token_s
    parts = {"weights": weights, "cache": cache, "links": links, "overhead": overhead}
    return {name: 1e3 * seconds for name, seconds in {**parts, "prompts": max(0, token_s - sum(step))}.items()}


def add_speed(sheet: Worksheet, speed: Speed, estimate: Estimate) -> None:
    scale, output = estimate.scale, speed.setup.output_tokens
    token, first = estimate.token_s.times(1e3), estimate.first_token_s
    own_s = speed.replica.lone_prompt_s
    busy = estimate.tokens_per_s.value * (first.value + output * token.value / 1e3) / (estimate.users * output)
    waiting_s = first.value / scale.first_token_s - own_s
    _add(sheet, speed, FIRST_TOKEN, first, own=own_s, waiting=waiting_s, scale=scale.first_token_s)
    _add(sheet, speed, TOKEN, token, **token_parts_ms(speed, estimate.users), scale=scale.token_s)
    _add(sheet, speed, USER_RATE, estimate.user_tokens_per_s, token=token.value)
    times = {"first": first.value, "token": token.value}
    _add(sheet, speed, REPLICA_RATE, estimate.tokens_per_s, users=estimate.users, output=output, busy=busy, **times)


def add_capacity(sheet: Worksheet, plan: Plan) -> None:
    if plan.speed and plan.full_estimate:
        rate, replicas = plan.full_estimate.tokens_per_s, plan.working_replicas
        _add(sheet, plan.speed, CAPACITY, rate.times(replicas), replicas=replicas, rate=rate.value)


def _add(sheet: Worksheet, speed: Speed, rule: Rule, figure: Ranged, /, **operands: Operand) -> None:
    if figure.is_measured:
        hardware = units.count(speed.setup.shape.gpus, f"{speed.setup.chip.name} GPU")
        sheet.add(rule, figure.value, "measured", f"Your benchmark on {hardware}", **operands)
    else:
        sheet.predict(rule, *figure, **operands)
