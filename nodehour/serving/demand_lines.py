"""The steps from staff, or tokens a month, to users at once: their definitions, lines and findings."""

from nodehour import units
from nodehour.rounding import round_up, within
from nodehour.rules import Chapter
from nodehour.scenario.demand import BUSY_FIELDS, LIGHT_FIELDS, MONTHLY_FIELDS
from nodehour.scenario.serving import Serving
from nodehour.serving.plan import Plan
from nodehour.serving.targets import Verdict
from nodehour.worksheet import Worksheet

DEMAND = Chapter(
    "serving_demand",
    "Staff and tokens a month",
    "From the buyer's units to users at once. The shares and peaks are planning figures, not measurements. Users at "
    "once are the requests a second times the seconds that each takes, so slower replies mean more of them. Unless "
    "both speed targets already keep requests that short, the plan is also held to the peak's throughput, and each "
    "replica is checked with the users it needs to give it.",
)
_ACTIVE = "{staff} × {share:share active}"
_IN_FLIGHT = "ceil({rate:requests a second at peak} × {seconds:seconds a request takes})"
REQUEST_S = DEMAND.rule(
    "request_s",
    "A request takes",
    "s",
    "ceil({first:first-token target} + {output} ÷ {speed:speed for each user})",
    when="not stated",
    note="Where a target is not set, Instant's 1 s or 30 tokens/s stands in.",
)
BUSY_STAFF = DEMAND.rule("busy_active_staff", "Active staff, if busy", "", _ACTIVE)
BUSY_RATE = DEMAND.rule(
    "busy_requests_per_s",
    "Requests a second at peak, if busy",
    "",
    "{active:active staff} × {each:requests a minute} × {peak} ÷ 60",
)
BUSY_USERS = DEMAND.rule("busy_users", "Users at once, if busy", "users", _IN_FLIGHT)
LIGHT_STAFF = DEMAND.rule("light_active_staff", "Active staff, if light", "", _ACTIVE)
LIGHT_USERS = DEMAND.rule(
    "light_users", "Users at once, if light", "users", "ceil({active:active staff} × {waiting:share waiting})"
)
PROMPT = DEMAND.rule(
    "prompt_tokens",
    "Prompt, from the month's ratio",
    "tokens",
    "ceil({output} × {tokens_in} ÷ {tokens_out})",
    when="the prompt is not stated",
)
OUTPUT = DEMAND.rule(
    "output_tokens",
    "Output, from the month's ratio",
    "tokens",
    "ceil({prompt} × {tokens_out} ÷ {tokens_in})",
    when="only the prompt is stated",
)
REQUESTS = DEMAND.rule(
    "requests_per_month",
    "Requests a month",
    "",
    "max({tokens_in} ÷ {prompt}, {tokens_out} ÷ {output})",
    note="The larger, so that both totals are carried. A total that is not stated counts as 0.",
)
MONTHLY_RATE = DEMAND.rule(
    "peak_requests_per_s",
    "Requests a second at peak",
    "",
    "{requests:requests a month} ÷ 730 ÷ 3,600 × {peak:peak factor}",
    note="A month is 730 hours.",
)
PEAK_TOKENS = DEMAND.rule(
    "peak_tokens_per_s", "Output tokens/s at peak", "tokens/s", "{rate:requests a second at peak} × {output}"
)
USERS = DEMAND.rule("users", "Users at once", "users", _IN_FLIGHT, when="tokens a month")
USERS_OF_STAFF = DEMAND.variant(USERS, "{users:users at once by the chosen rule}", when="staff")
_NOTICEABLY = 1.1


def add_demand(sheet: Worksheet, inputs: Serving) -> None:
    if not (inputs.staff or inputs.is_monthly):
        return
    if inputs.stated("request_s"):
        sheet.echo(inputs, "request_s")
    else:
        first, speed = inputs.pace
        sheet.add(REQUEST_S, inputs.request_s or 0, first=first, output=inputs.output_tokens, speed=speed)
    (_add_staff if inputs.staff else _add_month)(sheet, inputs)
    if rate := inputs.peak_requests_per_s:
        peak = rate * inputs.output_tokens
        sheet.add(PEAK_TOKENS, peak, rate=rate, output=inputs.output_tokens)
        if not within(peak, target := inputs.target_tokens_per_s or 0):
            sheet.find(
                "target_below_peak",
                "conditional",
                f"The plan is held to the stated {units.show(target, 'tokens/s')}, and the peak needs "
                f"{units.show(peak, 'tokens/s')}.",
                "Clear the target throughput.",
            )


def _add_staff(sheet: Worksheet, inputs: Serving) -> None:
    rate, light = inputs.busy_requests_per_s, inputs.light_users
    busy = inputs.in_flight(rate)
    sheet.echo(inputs, "staff", "staff_rule", *BUSY_FIELDS, *LIGHT_FIELDS)
    sheet.add(BUSY_STAFF, inputs.busy_staff, staff=inputs.staff, share=inputs.busy_active_share)
    sheet.add(
        BUSY_RATE, rate, active=inputs.busy_staff, each=inputs.busy_requests_per_minute, peak=inputs.busy_peak_factor
    )
    sheet.add(BUSY_USERS, busy, rate=rate, seconds=inputs.request_s)
    sheet.add(LIGHT_STAFF, inputs.light_staff, staff=inputs.staff, share=inputs.light_active_share)
    sheet.add(LIGHT_USERS, light, active=inputs.light_staff, waiting=inputs.light_waiting_share)
    both = f"{inputs.staff:,} staff make {units.count(busy, 'user')} at once if use is busy, and {light:,} if light"
    if inputs.stated("users"):
        sheet.comparisons.append(f"{both}; the {inputs.users:,} stated are used instead.")
        return
    sheet.add(USERS_OF_STAFF, inputs.users or 0, users=inputs.users)
    sheet.comparisons.append(f"{both}; this is sized for {inputs.staff_rule}.")
    if not inputs.stated("staff_rule"):
        sheet.ask(
            "serving.staff_rule",
            f"Will people work in it all day ({units.count(busy, 'user')} at once), or ask now and then ({light:,})?",
        )


def _add_month(sheet: Worksheet, inputs: Serving) -> None:
    prompt, output, rate = inputs.prompt_tokens, inputs.output_tokens, inputs.peak_requests_per_s or 0
    tokens_in, tokens_out = inputs.input_tokens_per_month or 0, inputs.output_tokens_per_month or 0
    figures = {"prompt": prompt, "output": output, "tokens_in": tokens_in, "tokens_out": tokens_out}
    sheet.echo(inputs, *MONTHLY_FIELDS, "peak_factor")
    if name := inputs.length_from_ratio:
        sheet.add(PROMPT if name == "prompt_tokens" else OUTPUT, getattr(inputs, name), "calculated", "", **figures)
    requests = inputs.requests_per_month(prompt, output)
    sheet.add(REQUESTS, requests, "calculated", "", **figures)
    sheet.add(MONTHLY_RATE, rate, requests=requests, peak=inputs.peak_factor)
    if not inputs.stated("users"):
        sheet.add(USERS, inputs.users or 0, rate=rate, seconds=inputs.request_s)
    sheet.comparisons.append(
        f"At {units.figure(inputs.peak_factor)} times the month's mean, the peak is "
        f"{units.show(rate * output, 'tokens/s')} out and {units.show(rate * prompt, 'tokens/s')} in."
    )
    if tokens_in and tokens_out and max(requests * prompt / tokens_in, requests * output / tokens_out) > _NOTICEABLY:
        sheet.remark(
            "lengths_differ_from_month",
            f"To carry both totals at these lengths, the plan is sized for {units.compact(requests * prompt)} tokens "
            f"in and {units.compact(requests * output)} out a month.",
            "Clear the prompt or the output, and it follows from the totals.",
        )
    for name, way in zip(MONTHLY_FIELDS, ("go in", "come out"), strict=True):
        if not inputs.stated(name):
            sheet.ask(f"serving.{name}", f"How many tokens {way} a month? The lengths stand in for that.")
    if not inputs.stated("peak_factor"):
        sheet.ask("serving.peak_factor", "How far above the month's mean is the busiest hour? GPUs grow with it.")


def check_in_flight(sheet: Worksheet, plan: Plan) -> None:
    inputs, in_flight = plan.service.inputs, plan.users_per_replica * plan.working_replicas
    # Replicas that cannot keep up have a finding of their own, and no steady number in flight.
    if not inputs.users or plan.verdicts.get("target_tokens_per_s", Verdict.MET) > Verdict.LIKELY:
        return
    if plan.users_per_replica > _NOTICEABLY * round_up(inputs.users / plan.working_replicas):
        sheet.remark(
            "more_in_flight",
            f"At the predicted speed, the peak keeps about {in_flight:,} requests in flight, not {inputs.users:,}. "
            "The speeds and memory shown are for that many.",
            "" if inputs.user_tokens_per_s else "Set a speed target for quicker replies.",
        )
