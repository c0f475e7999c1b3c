"""The definitions of the predicted speed's lines, and the writing of them."""

from nodehour.result.ranged import Ranged
from nodehour.result.rules import Chapter, Operand, Rule
from nodehour.result.worksheet import Worksheet
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.calibration import SUSPECT_GAIN, SUSPECT_GAIN_IF_ASSUMED
from nodehour.serving.replica.capacity import CAUTIOUS_FIRST
from nodehour.serving.replica.speed import Estimate, Speed
from nodehour.text import units

SPEED = Chapter(
    "serving_speed",
    "Serving speed",
    "A physical model of one engine step, with constants fitted to public measurements. Figures are means in "
    "steady traffic, with no opening rush, unless they name a percentile. A range holds 8 "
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
    note="Cache hits and a shared prefix are not read again. A request waits for the steps under way, for the "
    "prompts ahead of it (Pollaczek and Khinchine's formula) and, at a rate, for room in the cache.",
)
USER_RATE = SPEED.rule(
    "user_tokens_per_s", "Tokens/s per user", "tokens/s", "1,000 ÷ {token:time per output token}", source=_FITTED
)
REPLICA_RATE = SPEED.rule(
    "replica_tokens_per_s",
    "Tokens/s per replica",
    "tokens/s",
    "{users} × {output} ÷ ({first:first token} + {output} × {token:time per output token} ÷ 1,000) × "
    "{overlap:correction}",
    source=_FITTED,
    note="A user who queues for a first token stalls nobody, which the correction allows for. With a measurement, it "
    "is the one that the measurement shows.",
)
REPLICA_RATE_OF_REQUESTS = SPEED.variant(
    REPLICA_RATE, "{rate:requests per second on a replica} × {output}", when="a rate"
)
_TAIL = "{mean:the mean} × {tail:the percentile ÷ the mean}"
PERCENTILE_FIRST_TOKEN = SPEED.rule(
    "first_token_at_percentile_s",
    "First token, at the percentile",
    "s",
    _TAIL,
    source=_FITTED,
    note="A gamma distribution with the variance of the prompts' lengths and of the queue for prefill, plus the "
    "exponential tail of the wait for room in the cache.",
)
PERCENTILE_USER_RATE = SPEED.rule(
    "user_tokens_per_s_at_percentile",
    "Tokens/s per user, at the percentile",
    "tokens/s",
    _TAIL,
    source=_FITTED,
    note="A gamma distribution with the variance of the stalls in one reply and of the batch about its mean.",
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


def token_parts_ms(speed: Speed, estimate: Estimate) -> dict[str, float]:
    """Returns the parts of the time per output token before any measurement's scale, keyed as TOKEN_PARTS."""
    steady = speed.unscaled
    weights, cache, links, overhead = step = speed.replica.step(steady.batch(estimate.others), 0)
    parts = {"weights": weights, "cache": cache, "links": links, "overhead": overhead}
    stalls_s = max(0, steady.at(estimate.others).mean.token_s - sum(step))
    return {name: 1e3 * seconds for name, seconds in {**parts, "prompts": stalls_s}.items()}


def add_speed(sheet: Worksheet, speed: Speed, estimate: Estimate, percentile: str) -> None:
    token, first, output = estimate.token_s.times(1e3), estimate.first_token_s, speed.setup.output_tokens
    own_s, unscaled_s = speed.replica.lone_prompt_s, speed.unscaled.at(estimate.others).mean.first_token_s
    parts = token_parts_ms(speed, estimate)
    _add(sheet, speed, FIRST_TOKEN, first, own=own_s, waiting=unscaled_s - own_s, scale=first.value / unscaled_s)
    tails = [(PERCENTILE_FIRST_TOKEN, estimate.percentile_first_token_s, first)]
    if speed.setup.model.generates:
        _add(sheet, speed, TOKEN, token, **parts, scale=token.value / sum(parts.values()))
        _add(sheet, speed, USER_RATE, estimate.user_tokens_per_s, token=token.value)
        tails.append((PERCENTILE_USER_RATE, estimate.percentile_user_tokens_per_s, estimate.user_tokens_per_s))
    if speed.arrivals.percentile:
        for rule, at_percentile, mean in tails:
            named = rule._replace(label=rule.label.replace("at the percentile", percentile))
            sheet.predict(named, *at_percentile, mean=mean.value, tail=at_percentile.value / mean.value)
    total = estimate.tokens_per_s
    if speed.arrivals.is_rate:
        sheet.add(REPLICA_RATE_OF_REQUESTS, total.value, rate=estimate.load, output=output)
    else:
        overlap = total.value * (first.value + output * token.value / 1e3) / (estimate.users * output)
        times = {"first": first.value, "token": token.value}
        _add(sheet, speed, REPLICA_RATE, total, users=estimate.users, output=output, overlap=overlap, **times)


def add_capacity(sheet: Worksheet, plan: ServingPlan) -> None:
    cautious, expected, hopeful = map(plan.most_tokens_per_s, CAUTIOUS_FIRST)
    replicas = plan.working_replicas
    sheet.predict(CAPACITY, expected, cautious, hopeful, replicas=replicas, rate=expected / replicas)


def _add(sheet: Worksheet, speed: Speed, rule: Rule, figure: Ranged, /, **operands: Operand) -> None:
    if figure.is_measured:
        hardware = units.count(speed.setup.shape.gpus, f"{speed.setup.chip.name} GPU")
        sheet.add(rule, figure.value, "measured", f"Your benchmark on {hardware}", **operands)
    else:
        sheet.predict(rule, *figure, **operands)
