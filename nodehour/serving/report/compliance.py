"""What one use asks for, and how the replicas that it runs on answer that."""

from collections.abc import Iterator, Sequence

from nodehour.result.compliance import BATCH_WINDOW, DEMAND, FIRST_TOKEN, USER_SPEED, Check, Outcome
from nodehour.result.ranged import Ranged
from nodehour.scenario.serving import Serving
from nodehour.serving.batch_work import BatchWork
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan
from nodehour.serving.pooling import SharedUse
from nodehour.serving.replica.speed import Estimate
from nodehour.serving.report.answer import demand_in_words
from nodehour.serving.report.batch_work import finish_time
from nodehour.serving.usage import is_usage_assumed
from nodehour.text import units
from nodehour.text.rounding import within

_ASSUMED = " (assumed)"  # a figure of ours must not pass for the buyer's
_CANNOT_RUN = "It cannot run as stated"


def checks_of(use: Deployment, stated: Serving) -> list[Check]:
    """Returns the use's checks. `stated` keeps the spares that were asked for, even where the site adds them."""
    plans = [each.plan for each in use.runs_on.at_each_site if each.plan]
    checks = [_batch_window(use)] if use.is_batch_work else [_demand(use, plans), *_speeds(use, plans)]
    checks += [*_longest_request(use, plans), *_spares(use, plans, stated)]
    if (use.shortfalls or use.runs_on.shortfalls) and all(each.outcome != "not_met" for each in checks):
        checks.append(Check("Hardware", "The GPUs and shape that are stated", "They fall short", "not_met"))
    return checks


def _outcome(figure: Ranged, limit: float, *, is_ceiling: bool) -> Outcome:
    """Returns "met" if the whole range is within the limit, and "likely" if only the prediction itself is."""
    holds = [within(each, limit) if is_ceiling else within(limit, each) for each in figure]
    return "met" if all(holds) else "likely" if holds[0] else "not_met"


def _with_range(figure: Ranged, unit: str) -> str:
    return f"{units.rounded(figure.value)}{unit} ({'measured' if figure.is_measured else figure})"


def _demand_wanted(use: Deployment) -> str:
    service, inputs = use.service, use.service.inputs
    if inputs.users:
        return f"{units.count(inputs.users, 'user')} at once"
    wanted = demand_in_words(service)
    if inputs.staff and inputs.staff_rule == "daily":
        wanted += f", {units.count(round(inputs.daily_requests(inputs.daily_usage)), 'request')} per day"
        wanted += _ASSUMED * is_usage_assumed(inputs)
    return wanted + f", {inputs.hours}" * inputs.stated("hours")


def _demand(use: Deployment, plans: Sequence[ServingPlan]) -> Check:
    if not use.follows_demand:
        return Check(DEMAND, "Not stated", "The GPUs are a starting shape", "unchecked")
    wanted = _demand_wanted(use)
    if not plans:
        outcome: Outcome = "not_met" if use.shortfalls else "likely"
        return Check(DEMAND, wanted, f"{units.count(use.gpus, 'GPU')}, by the rule of thumb", outcome)
    if not all(plan.speed and plan.within_owned and not plan.refusal for plan in plans):
        return Check(DEMAND, wanted, _CANNOT_RUN, "not_met")
    times = min(map(_times_carried, plans))
    peak = "each site's peak" if len(plans) > 1 else "the shared peak" if use.share < 1 else "the peak"
    answer = f"Room for {_with_range(times, '×')} {peak}"
    return Check(DEMAND, wanted, answer, _outcome(times, 1, is_ceiling=False))


def _times_carried(plan: ServingPlan) -> Ranged:
    load, targets, choice = plan.load, plan.targets, plan.choice
    if load.users or load.is_rate:
        return Ranged(*(choice.times_carried(load, targets, end) for end in ("expected", "cautious", "hopeful")))
    speeds = (plan.most_tokens_per_s(end) for end in ("expected", "cautious", "hopeful"))
    return Ranged(*speeds).times(1 / (load.tokens_per_s or 1))


def _speeds(use: Deployment, plans: Sequence[ServingPlan]) -> Iterator[Check]:
    inputs = use.service.inputs
    estimates = _estimates(use, plans)
    is_mean = inputs.percentile == "mean"
    at = "" if is_mean else f" at {inputs.percentile}"
    # Shared replicas are timed at the strictest percentile among their uses.
    timed_at = plans[0].service.inputs.percentile if plans else inputs.percentile
    ours_at = "" if is_mean or timed_at == inputs.percentile else f" at {timed_at}"

    def check(topic: str, wanted: str, figures: Sequence[Ranged], limit: float, unit: str) -> Check:
        is_ceiling = topic == FIRST_TOKEN
        wanted += _ASSUMED * (not inputs.stated("first_token_s" if is_ceiling else "user_tokens_per_s"))
        if not figures:
            if not plans:
                return Check(topic, wanted, "Not predicted by the rule of thumb", "unchecked")
            return Check(topic, wanted, "It cannot carry the demand", "not_met")
        worst = max(figures) if is_ceiling else min(figures)
        return Check(topic, wanted, _with_range(worst, unit) + ours_at, _outcome(worst, limit, is_ceiling=is_ceiling))

    if limit := inputs.first_token_s:
        times = [each.first_token_s if is_mean else each.percentile_first_token_s for each in estimates]
        yield check(FIRST_TOKEN, f"Within {units.show(limit, 's')}{at}", times, limit, " s")
    if limit := inputs.user_tokens_per_s:
        speeds = [each.user_tokens_per_s if is_mean else each.percentile_user_tokens_per_s for each in estimates]
        yield check(USER_SPEED, f"At least {units.show(limit, 'tokens/s')}{at}", speeds, limit, " tokens/s")


def _estimates(use: Deployment, plans: Sequence[ServingPlan]) -> list[Estimate]:
    """Returns the speed at each site, or none if a site falls behind, since its speeds are then for less load."""
    for plan in plans:
        if not (plan.works and plan.estimate and within(plan.load_per_replica, plan.estimate.load)):
            return []
    own = use.estimates if isinstance(use, SharedUse) else [plan.estimate for plan in plans]
    return list(filter(None, own))


def _batch_window(use: Deployment) -> Check:
    inputs = use.service.inputs
    wanted, window = f"{units.count(inputs.documents_per_night or 0, 'document')}, {inputs.hours}", inputs.daily_hours
    if not isinstance(use, BatchWork):
        return Check(BATCH_WINDOW, wanted, _CANNOT_RUN, "not_met")
    finish, earliest, latest = (finish_time(window, each) for each in use.hours_taken)
    answer = f"Done by {finish}" + f" ({earliest} to {latest})" * (earliest != latest)
    answer += ", on idle GPUs" * (not use.added)
    return Check(BATCH_WINDOW, wanted, answer, _outcome(use.hours_taken, window.length_hours, is_ceiling=True))


def _longest_request(use: Deployment, plans: Sequence[ServingPlan]) -> Iterator[Check]:
    inputs, model = use.service.inputs, use.service.model.architecture
    limit = None if model.assumed else model.max_context
    topic, wanted = "Longest request", units.show(inputs.longest_tokens, "tokens")
    if limit and inputs.longest_tokens > limit:
        yield Check(topic, wanted, f"The model takes up to {limit:,}", "not_met")
    elif not inputs.longest_context_tokens:
        return
    elif not all(plan.users_that_fit for plan in plans):
        yield Check(topic, wanted, "It does not fit a replica", "not_met")
    elif plans and limit:
        yield Check(topic, wanted, f"It fits a replica, and the model takes {limit:,}", "met")
    else:
        yield Check(topic, wanted, f"{'The model' if plans else 'A replica'}'s limit is not known", "unchecked")


def _spares(use: Deployment, plans: Sequence[ServingPlan], stated: Serving) -> Iterator[Check]:
    if stated.redundancy == "none":
        return
    topic, wanted = "N+1", f"Able to lose a {stated.redundancy}"
    if isinstance(use, BatchWork) and not use.added:
        yield Check(topic, wanted, "Its borrowed replicas have spares", "met")
    elif use.runs_on.site_adds_spares:
        yield Check(topic, wanted, "A spare machine", "met")
    elif not plans:
        lacks = any(each.resource == "spares" for each in use.shortfalls)
        yield Check(topic, wanted, "Too few spares" if lacks else "Spares are included", "not_met" if lacks else "met")
    elif all(plan.has_spares and plan.service.inputs.redundancy in (stated.redundancy, "server") for plan in plans):
        working = units.count(sum(plan.working_replicas for plan in plans), "replica")
        yield Check(topic, wanted, f"{working} and {sum(plan.spare_replicas for plan in plans):,} spare", "met")
    else:
        yield Check(topic, wanted, "Its replicas have too few spares", "not_met")
