"""The sheet of a use that shares replicas: its own inputs and share, over the sheet of those replicas."""

from dataclasses import replace

from nodehour.result.rules import Chapter
from nodehour.result.summary import Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.serving.pooling import SharedReplicas, SharedUse
from nodehour.serving.report.answer import demand_served, gpus_in_words
from nodehour.serving.report.own_inputs import laid_over, own_inputs
from nodehour.serving.report.sites import GPUS as SITED_GPUS
from nodehour.text import units

SHARED = Chapter(
    "serving_shared",
    "Shared replicas",
    "Uses of one model, precision, engine, chip and term run on one set of replicas. Their rates add, their lengths "
    "are weighted by rate, and the strictest target and the longest request hold. A use stays apart where sharing "
    "would take more GPUs, or where it would miss its own target.",
)
_RATE = SHARED.rule(
    "requests_per_s",
    "Requests per second, this use",
    "",
    "{rate:its rate at the busiest time}",
    note="Users at once ask again as each reply ends, at the strictest target speed or else their speed alone.",
)
_SHARE = SHARED.rule(
    "share",
    "Share of the replicas",
    units.SHARE,
    "{rate:requests per second} × {seconds:GPU-seconds per request} ÷ {total:the same, summed over the uses}",
    note="This is GPU time at the busiest time, which is what the GPUs are bought for.",
)
_GPUS = SHARED.rule("gpus", "GPUs, this use's share", "", "{share} × {gpus:GPUs shared}")
_FIRST_TOKEN = SHARED.rule(
    "first_token_s",
    "First token, this use",
    "s",
    "{mean:the mean over the uses} × {ratio:the ratio with its own prompt's time in place of the mean prompt's}",
)
_FIRST_TOKEN_AT_PERCENTILE = SHARED.rule(
    "first_token_at_percentile_s", "First token, this use, at the percentile", "s", _FIRST_TOKEN.template
)
_SPEED = SHARED.rule(
    "user_tokens_per_s",
    "Tokens/s per user, this use",
    "tokens/s",
    "{mean:the mean over the uses} × {ratio:the ratio with its own lengths in place of the mean ones}",
    note="One long prompt can stall most of a short reply, and more prompts queue up behind a long one.",
)
_SPEED_AT_PERCENTILE = SHARED.rule(
    "user_tokens_per_s_at_percentile", "Tokens/s per user, this use, at the percentile", "tokens/s", _SPEED.template
)
_ALL_RATES = SHARED.rule(
    "all_requests_per_s",
    "Requests per second, all uses",
    "",
    "{rates:the sum of the rates} × {allowance:allowance for unlike lengths}",
    note="The allowance is the uses' own GPU time over that of as many mean requests, where that is over 1.02. It "
    "rises until the uses take no fewer GPUs than the largest does alone, and stands in for a prompt spread over 3.",
)
_ALL_USERS = SHARED.rule(
    "all_users", "Users at once, all uses", "users", "ceil({users:the sum of the users} × {allowance})"
)
_WEIGHTED = "ceil({tokens:the sum of rate × length} ÷ {rate:the sum of the rates})"
_PROMPT = SHARED.rule("prompt_tokens", "Prompt, over all uses", "tokens", _WEIGHTED)
_OUTPUT = SHARED.rule("output_tokens", "Output, over all uses", "tokens", _WEIGHTED)
_SAVED = SHARED.rule("gpus_saved", "GPUs saved by sharing", "GPUs", "{apart:GPUs apart} − {gpus:GPUs shared}")
_NAMED = 3


def with_totals(sheet: Sheet, replicas: SharedReplicas) -> Sheet:
    """Returns the replicas' sheet, with how their traffic follows from the uses'."""
    totals, demands, whole = Worksheet("serving"), replicas.demands, replicas.deployment
    inputs, rate = whole.service.inputs, sum(each.requests_per_s for each in demands)
    if inputs.users:
        users = sum(each.alone.service.load.size for each in demands)
        totals.add(_ALL_USERS, inputs.users, users=users, allowance=replicas.allowance)
    else:
        totals.add(_ALL_RATES, rate * replicas.allowance, rates=rate, allowance=replicas.allowance)
    for rule, name in ((_PROMPT, "prompt_tokens"), (_OUTPUT, "output_tokens")):
        tokens = sum(each.requests_per_s * getattr(each.inputs, name) for each in demands)
        totals.add(rule, getattr(inputs, name), tokens=tokens, rate=rate)
    totals.add(_SAVED, replicas.gpus_apart - whole.gpus, apart=replicas.gpus_apart, gpus=whole.gpus)
    lines = totals.finish("", gpus=None, headline=(), left_out="").results
    findings = tuple(replace(each, whose=replicas.uses[0].pools[0].title) for each in sheet.findings)
    return replace(sheet, results={**lines, **sheet.results}, findings=findings)


def shared_use_sheet(use: SharedUse, of_replicas: Sheet) -> Sheet:
    sheet, replicas, plan, estimate = own_inputs(use.alone), use.replicas, use.plan, use.estimate
    assert plan and plan.estimate and estimate
    rate, gpus = replicas.demands[use.place].requests_per_s, use.runs_on.gpus
    sheet.add(_RATE, rate, rate=rate)
    seconds = replicas.gpu_s_per_request[use.place]
    sheet.add(_SHARE, use.share, rate=rate, seconds=seconds, total=replicas.total_gpu_time)
    sheet.add(_GPUS, use.share * gpus, share=use.share, gpus=gpus)
    first_tokens = [(_FIRST_TOKEN, estimate.first_token_s, plan.estimate.first_token_s)]
    speeds = [(_SPEED, estimate.user_tokens_per_s, plan.estimate.user_tokens_per_s)]
    if (percentile := plan.service.inputs.percentile) != "mean":
        named = _FIRST_TOKEN_AT_PERCENTILE._replace(label=f"{_FIRST_TOKEN.label}, {percentile}")
        first_tokens.append((named, estimate.percentile_first_token_s, plan.estimate.percentile_first_token_s))
        named = _SPEED_AT_PERCENTILE._replace(label=f"{_SPEED.label}, {percentile}")
        speeds.append((named, estimate.percentile_user_tokens_per_s, plan.estimate.percentile_user_tokens_per_s))
    generates = use.service.model.architecture.generates
    for rule, own, mean in first_tokens + speeds * generates:
        sheet.predict(rule, *own, mean=mean.value, ratio=own.value / mean.value)
    sheet.comparisons.append(
        f"Apart, these {len(replicas.demands):,} uses take {units.count(replicas.gpus_apart, 'GPU')}. The plan, its "
        "charts and its commands are for all of them together."
    )
    all_gpus = SITED_GPUS.key if len(use.at_each_site) > 1 else "serving_plan.gpus"
    headline = (all_gpus, _SHARE.key, first_tokens[-1][0].key, *[speeds[-1][0].key] * generates)
    own_sheet = sheet.finish(_answer(use), gpus=use.gpus, headline=(), left_out=of_replicas.left_out)
    return replace(laid_over(own_sheet, of_replicas, is_repeat=bool(use.place)), headline=headline)


def _answer(use: SharedUse) -> str:
    plan, demands = use.plan, use.replicas.demands
    assert plan
    others = units.count(len(demands) - 1, "other use")
    if len(demands) <= _NAMED:
        names = (each.inputs.name or "Serving" for place, each in enumerate(demands) if place != use.place)
        others = " and ".join(names)
    served = f"{use.service.model.title} {demand_served(use.service)}"
    sites = len(use.at_each_site)
    gpus = f"{use.runs_on.gpus:,} {use.chip.name} GPUs at {sites} sites" if sites > 1 else gpus_in_words(plan)
    return f"{units.percent(use.share).capitalize()} of {gpus}, shared with {others}, serves {served}."
