"""The steps from a buyer's own units to a rate of requests, and from that to users at once."""

from nodehour.result.ranged import Ranged, added, exactly
from nodehour.result.rules import Chapter
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.demand import BUSY_FIELDS, DAILY_FIELDS, LIGHT_FIELDS, WORKING_HOURS_PER_DAY
from nodehour.scenario.serving import Serving
from nodehour.serving.plan import ServingPlan
from nodehour.serving.report.lines import replicas_and_gpus
from nodehour.serving.usage import OtherUsage, is_usage_assumed, requests_per_employee
from nodehour.text import units
from nodehour.text.rounding import round_up

DEMAND = Chapter(
    "serving_demand",
    "Demand",
    "From the buyer's units to requests per second at the busiest time. The shares and peaks are planning figures, not "
    "measurements. Requests at a rate arrive whatever the replicas do, so users at once are a result: the rate times "
    "the predicted seconds that each takes (Little's law). Staff are counted by the day unless the busy or the light "
    "rule is named; those two stand beside it for comparison.",
)
_ACTIVE = "{staff} × {share:share active}"
_IN_FLIGHT = "ceil({rate:requests per second} × {seconds:seconds that a request takes})"
PER_EMPLOYEE = DEMAND.rule(
    "requests_per_employee_per_day",
    "Requests per day per employee",
    "",
    "{share:share active each day} × {each:requests per active person}",
)
DAILY_RATE = DEMAND.rule(
    "requests_per_s",
    "Requests per second",
    "",
    "{staff} × {each:requests per day per employee} × {hour:the busiest hour's share} ÷ 3,600 × {burst}",
    when="staff by the day",
)
RATE_OF_DAY = DEMAND.variant(
    DAILY_RATE,
    "{requests:requests per day} × {hour:the busiest hour's share} ÷ 3,600 × {burst}",
    when="requests per day",
)
RATE_OF_NIGHT = DEMAND.variant(DAILY_RATE, "{documents} ÷ {hours} ÷ 3,600", when="batch work")
RATE = DEMAND.variant(DAILY_RATE, "{rate:the rate at the busiest time}", when="any other rate")
_FOR_USAGE = "{replicas:replicas for that use, with spares} × {gpus:GPUs per replica}"
_OTHER_USE = "The workload's %s share active and requests per person, where those are not stated."
GPUS_IF_LIGHT = DEMAND.rule("gpus_if_light_use", "GPUs, if use is light", "GPUs", _FOR_USAGE, note=_OTHER_USE % "low")
GPUS_IF_HEAVY = DEMAND.rule("gpus_if_heavy_use", "GPUs, if use is heavy", "GPUs", _FOR_USAGE, note=_OTHER_USE % "high")
_IN_POOLS = {
    rule: DEMAND.variant(rule, f"{_FOR_USAGE} + {{prefill:GPUs for prefill}}", when="two pools")
    for rule in (GPUS_IF_LIGHT, GPUS_IF_HEAVY)
}
BUSY_STAFF = DEMAND.rule("busy_active_staff", "Active staff, by the busy rule", "", _ACTIVE)
BUSY_RATE = DEMAND.rule(
    "busy_requests_per_s",
    "Requests per second, by the busy rule",
    "",
    "{active:active staff} × {each:requests per minute} × {peak} ÷ 60",
)
BUSY_USERS = DEMAND.rule("busy_users", "Users at once, by the busy rule", "users", _IN_FLIGHT)
LIGHT_STAFF = DEMAND.rule("light_active_staff", "Active staff, by the light rule", "", _ACTIVE)
LIGHT_USERS = DEMAND.rule(
    "light_users", "Users at once, by the light rule", "users", "ceil({active:active staff} × {waiting:share waiting})"
)
PROMPT = DEMAND.rule(
    "prompt_tokens",
    "Prompt, from the totals' ratio",
    "tokens",
    "ceil({output} × {tokens_in} ÷ {tokens_out})",
    when="the prompt is not stated",
)
OUTPUT = DEMAND.rule(
    "output_tokens",
    "Output, from the totals' ratio",
    "tokens",
    "ceil({prompt} × {tokens_out} ÷ {tokens_in})",
    when="only the prompt is stated",
)
REQUESTS = DEMAND.rule(
    "requests_per_month",
    "Requests per month",
    "",
    "max({tokens_in} ÷ {prompt}, {tokens_out} ÷ {output})",
    note="The larger, so that both totals are carried. A total that is not stated counts as 0.",
)
REQUESTS_FROM_DAY = DEMAND.variant(REQUESTS, f"{REQUESTS.template} × 730 ÷ 24", when="tokens per day")
MONTHLY_RATE = DEMAND.rule(
    "peak_requests_per_s",
    "Requests per second at peak",
    "",
    "{requests:requests per month} ÷ 730 ÷ 3,600 × {peak:peak factor}",
    note="A month is 730 hours.",
)
PEAK_TOKENS = DEMAND.rule(
    "peak_tokens_per_s", "Output tokens/s at peak", "tokens/s", "{rate:requests per second} × {output}"
)
REQUEST_S = DEMAND.rule(
    "request_s",
    "A request takes",
    "s",
    "{first:first token} + {output} × {token:seconds per output token}",
    when="not stated",
)
USERS = DEMAND.rule("users", "Users at once", "users", _IN_FLIGHT, when="a rate")
USERS_OF_STAFF = DEMAND.variant(USERS, "{users:users at once by the light rule}", when="the light rule")
_NOTICEABLY = 1.1


def add_demand(sheet: Worksheet, plan: ServingPlan, usage: OtherUsage | None) -> None:
    inputs, rate = plan.service.inputs, plan.service.inputs.peak_requests_per_s
    if not (inputs.staff or rate):
        return
    _add_rate(sheet, inputs, usage)
    seconds = _add_request_time(sheet, plan)
    if plan.load.requests_per_s and seconds:
        users = (max(1, round_up(plan.load.requests_per_s * each)) for each in seconds)
        sheet.predict(USERS, *users, rate=plan.load.requests_per_s, seconds=seconds.value)
    elif plan.load.users and not inputs.users:
        sheet.add(
            USERS if rate else USERS_OF_STAFF,
            plan.load.users,
            rate=rate,
            seconds=inputs.request_s,
            users=plan.load.users,
        )
    if inputs.staff:
        _add_other_rules(sheet, inputs, seconds)


def add_stated_demand(sheet: Worksheet, inputs: Serving) -> None:
    """Records the steps that need no plan."""
    _add_rate(sheet, inputs, None)
    if inputs.staff:
        _add_other_rules(sheet, inputs, None)


def _add_rate(sheet: Worksheet, inputs: Serving, usage: OtherUsage | None) -> None:
    rate = inputs.peak_requests_per_s
    sheet.echo(inputs, "requests_per_s")
    if inputs.staff and inputs.staff_rule == "daily":
        _add_working_day(sheet, inputs, usage)
    elif rate and inputs.documents_per_night:
        sheet.echo(inputs, "documents_per_night", "hours")
        sheet.add(RATE_OF_NIGHT, rate, documents=inputs.documents_per_night, hours=inputs.daily_hours.length_hours)
    elif rate and inputs.requests_per_day:
        sheet.echo(inputs, "requests_per_day", "busy_hour_share", "burst_factor")
        bunching = {"hour": inputs.busy_hour_share, "burst": inputs.burst_factor}
        sheet.add(RATE_OF_DAY, rate, "calculated", "", requests=inputs.requests_per_day, **bunching)
    elif rate:
        if inputs.token_fields:
            _add_token_totals(sheet, inputs)
        sheet.add(RATE, rate, rate=rate)
    if rate:
        sheet.add(PEAK_TOKENS, rate * inputs.output_tokens, rate=rate, output=inputs.output_tokens)


def _add_request_time(sheet: Worksheet, plan: ServingPlan) -> Ranged | None:
    inputs, estimate = plan.service.inputs, plan.estimate
    sheet.echo(inputs, "request_s")
    if inputs.request_s or estimate is None:
        return exactly(inputs.request_s) if inputs.request_s else None
    first, token, output = estimate.first_token_s, estimate.token_s, inputs.output_tokens
    seconds = added(first, token.times(output))
    sheet.predict(REQUEST_S, *seconds, first=first.value, output=output, token=token.value)
    return seconds


def _add_working_day(sheet: Worksheet, inputs: Serving, usage: OtherUsage | None) -> None:
    each, rate = requests_per_employee(inputs), inputs.daily_requests_per_s(inputs.daily_usage)
    sheet.echo(inputs, "staff", "usage", *DAILY_FIELDS)
    sheet.add(PER_EMPLOYEE, each, share=inputs.daily_active_share, each=inputs.requests_per_person_per_day)
    sheet.add(DAILY_RATE, rate, staff=inputs.staff, each=each, hour=inputs.busy_hour_share, burst=inputs.burst_factor)
    for rule, choice in zip((GPUS_IF_LIGHT, GPUS_IF_HEAVY), usage or (), strict=False):
        sheet.add(_IN_POOLS[rule] if choice.prefill else rule, choice.gpus, **replicas_and_gpus(choice))
    if is_usage_assumed(inputs):
        light, heavy = (units.figure(requests_per_employee(inputs, level), 2) for level in ("light", "heavy"))
        sheet.ask(
            "serving.usage",
            f"How many requests will an employee make in a day? Light use is {light}, typical "
            f"{units.figure(each, 2)} and heavy {heavy}, counting those who make none.",
        )
    elif not inputs.users:
        sheet.comparisons.append(
            f"This is sized for {units.count(units.significant(each, 3), 'request')} per day per employee."
        )


def _add_other_rules(sheet: Worksheet, inputs: Serving, seconds: Ranged | None) -> None:
    rate, light = inputs.busy_requests_per_s, inputs.light_users
    sheet.echo(inputs, "staff", "staff_rule", *BUSY_FIELDS, *LIGHT_FIELDS)
    sheet.add(BUSY_STAFF, inputs.busy_staff, staff=inputs.staff, share=inputs.busy_active_share)
    sheet.add(
        BUSY_RATE, rate, active=inputs.busy_staff, each=inputs.busy_requests_per_minute, peak=inputs.busy_peak_factor
    )
    if seconds:
        sheet.add(BUSY_USERS, round_up(rate * seconds.value), rate=rate, seconds=seconds.value)
    sheet.add(LIGHT_STAFF, inputs.light_staff, staff=inputs.staff, share=inputs.light_active_share)
    sheet.add(LIGHT_USERS, light, active=inputs.light_staff, waiting=inputs.light_waiting_share)
    if inputs.users:
        sheet.comparisons.append(f"The {inputs.users:,} users stated are used instead of the staff.")
    elif inputs.staff_rule == "busy":
        each = inputs.busy_active_share * inputs.busy_requests_per_minute * 60 * WORKING_HOURS_PER_DAY
        sheet.comparisons.append(
            f"The busy rule is a stress case: {units.figure(each, 3)} requests per day per employee."
        )
    elif inputs.staff_rule == "light":
        sheet.comparisons.append(f"By the light rule, that is {units.count(light, 'user')} at once.")


def _add_token_totals(sheet: Worksheet, inputs: Serving) -> None:
    prompt, output, rate = inputs.prompt_tokens, inputs.output_tokens, inputs.peak_requests_per_s or 0
    names, period = inputs.token_fields, inputs.token_period
    tokens_in, tokens_out = (getattr(inputs, name) or 0 for name in names)
    figures = {"prompt": prompt, "output": output, "tokens_in": tokens_in, "tokens_out": tokens_out}
    sheet.echo(inputs, *names, "peak_factor")
    if name := inputs.length_from_ratio:
        sheet.add(PROMPT if name == "prompt_tokens" else OUTPUT, getattr(inputs, name), "calculated", "", **figures)
    monthly = inputs.requests_per_month(prompt, output)
    sheet.add(REQUESTS_FROM_DAY if period == "day" else REQUESTS, monthly, "calculated", "", **figures)
    sheet.add(MONTHLY_RATE, rate, requests=monthly, peak=inputs.peak_factor)
    sheet.comparisons.append(
        f"At {units.figure(inputs.peak_factor)} times the mean, the peak is "
        f"{units.show(rate * output, 'tokens/s')} out and {units.show(rate * prompt, 'tokens/s')} in."
    )
    requests = max(tokens_in / prompt, tokens_out / output)
    if tokens_in and tokens_out and max(requests * prompt / tokens_in, requests * output / tokens_out) > _NOTICEABLY:
        sheet.remark(
            "lengths_differ_from_month",
            f"To carry both totals at these lengths, the plan is sized for {units.compact(requests * prompt)} tokens "
            f"in and {units.compact(requests * output)} out per {period}.",
            "Clear the prompt or the output, and it follows from the totals.",
        )
    for name, way in zip(names, ("go in", "come out"), strict=True):
        if not inputs.stated(name):
            sheet.ask(f"serving.{name}", f"How many tokens {way} per {period}? The lengths stand in for that.")
    if not (inputs.stated("peak_factor") or inputs.preset == "batch"):
        sheet.ask("serving.peak_factor", "How far above the mean is the busiest hour? GPUs grow with it.")
