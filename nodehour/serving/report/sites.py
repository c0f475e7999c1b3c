"""The sheet of a serving workload at several sites: their GPUs, what a loss leaves, and the first site's working."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nodehour.catalog import Catalog
from nodehour.result.rules import OWN_METHOD, Chapter, Rule, summed
from nodehour.result.summary import Finding, Fix, Line, Sheet, worst_first
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.serving import Serving
from nodehour.serving.deployment import Deployment
from nodehour.serving.report import lines
from nodehour.serving.report.answer import at_speed, demand_served, usage_assumed
from nodehour.serving.report.count_findings import report_cautious_count
from nodehour.serving.report.request_log import add_request_log
from nodehour.serving.report.sheet import serving_sheet
from nodehour.serving.sites import DIVIDED_FIELDS, HARDWARE_FIELDS, SitedDeployment
from nodehour.serving.usage import other_usage
from nodehour.text import units
from nodehour.workload import Period

SITES = Chapter(
    "serving_sites",
    "Serving at several sites",
    "Each site is planned for its own share of the peak, in whole replicas. Of N active sites, each is sized for the "
    "more of 1 ÷ N and the share that must survive ÷ (N − 1). With standby, the first site is sized for all of it, and "
    "each other for the share that must survive. Stated GPUs or replicas are dealt among the sites by those shares. "
    "The other serving lines are those of the first site.",
)
GPUS = SITES.rule("gpus", "GPUs", "GPUs", "{each:sum over the sites}")
SITE_GPUS = SITES.rule("site_gpus", "GPUs at a site", "GPUs", "{each:sum over its pools, replicas × GPUs per replica}")
CARRIED = SITES.rule(
    "carried",
    "Peak that a site can carry",
    units.SHARE,
    "{times:what its working replicas carry within the targets, over the whole peak}",
)
SURVIVING = SITES.rule(
    "surviving",
    "Peak left after a loss",
    units.SHARE,
    "min(1, {each:sum over the sites but the one that carries most})",
)
_COUNTS = (".gpus", ".replicas", ".nodes", ".expected_gpus", ".cautious_gpus")
_COUNTED = re.compile(r"\b\d+ (GPU|replica|user)|cautious \d")  # in a sentence whose figures are one site's
_LEFT_OUT = "Moving traffic between sites, the time that it takes and copying data are not sized."


def sited_sheet(deployment: Deployment, catalog: Catalog) -> Sheet:
    """Returns the workload's sheet, whether it runs at one site or at several."""
    if not isinstance(deployment, SitedDeployment):
        return serving_sheet(deployment, catalog)
    # The term is the whole workload's, and is added below.
    by_plan = {id(each): each for each in deployment.deployments}
    sheets = {key: serving_sheet(replace(each, period=Period(True)), catalog) for key, each in by_plan.items()}
    at_each = [sheets[id(each)] for each in deployment.deployments]
    first, name, own = at_each[0], deployment.sites[0].name, Worksheet("serving")
    has_count = all(each.gpus for each in at_each)
    _add_whole_inputs(own, deployment, first)
    _add_counts(own, deployment)
    if term := deployment.period.term:
        lines.add_term(own, deployment.service, term, deployment.gpus)
    whole = own.finish("", gpus=None, headline=(), left_out="")
    headline = (GPUS.key, *[SURVIVING.key] * (SURVIVING.key in whole.results), *first.headline[1:])
    about_first = f"The details that follow are for {name}, sized for {_share(deployment.sites[0].share)} of the peak."
    return replace(
        first,
        answer=_answer(deployment, at_each),
        gpus=deployment.gpus if has_count else None,
        headline=headline[:4] if has_count else (),
        comparisons=(*whole.comparisons, about_first, *first.comparisons),
        left_out=f"{first.left_out} {_LEFT_OUT}",
        assumptions={**first.assumptions, **whole.assumptions},
        results={**whole.results, **_with_counts_named(first, name)},
        findings=worst_first(_findings(deployment, at_each)),
    )


def _share(share: float) -> str:
    return units.percent(share, 3)


def _with_counts_named(first: Sheet, name: str) -> dict[str, Line]:
    """Returns the first site's results, where a count of GPUs or replicas says whose it is."""
    return {
        key: replace(line, label=f"{line.label} at {name}") if key.endswith(_COUNTS) else line
        for key, line in first.results.items()
    }


def _add_whole_inputs(sheet: Worksheet, deployment: SitedDeployment, first: Sheet) -> None:
    """Records the demand and hardware as they were stated, and the part of each that the first site has."""
    whole, part = deployment.service.inputs, deployment.deployments[0].service.inputs
    add_request_log(sheet, whole)
    for name in filter(whole.stated, DIVIDED_FIELDS):
        prefix = "serving_plan" if name == "replicas" else "serving"
        if f"{prefix}.{name}" in first.assumptions:
            sheet.echo(whole, name, prefix=prefix)
        if (amount := getattr(part, name)) != getattr(whole, name):
            field = field_spec(Serving, name)
            label = f"{field.label} at {deployment.sites[0].name}"
            sheet.assume(f"{SITES.prefix}.first.{name}", label, amount, field.unit, "calculated", OWN_METHOD)


def _add_counts(sheet: Worksheet, deployment: SitedDeployment) -> None:
    def at(rule: Rule, number: int, label: str) -> Rule:
        return rule._replace(key=f"{rule.key}_{number}", label=label)

    carried = deployment.times_carried
    sheet.add(GPUS, deployment.gpus, each=summed(each.gpus for each in deployment.deployments))
    for number, (site, there, times) in enumerate(
        zip(deployment.sites, deployment.deployments, carried, strict=True), 1
    ):
        pools = " + ".join(f"{each.placement.replicas:,} × {each.placement.gpus_per_replica:,}" for each in there.pools)
        sheet.add(at(SITE_GPUS, number, f"GPUs needed at {site.name}"), there.gpus, each=pools)
        if times is not None:
            sheet.add(at(CARRIED, number, f"Peak that {site.name} can carry"), times, times=times)
    if None not in carried:
        left = sorted(each or 0 for each in carried)[:-1]
        sheet.add(SURVIVING, min(1, sum(left)), each=summed(left))


def _answer(deployment: SitedDeployment, at_each: list[Sheet]) -> str:
    sited = list(zip(deployment.sites, deployment.deployments, at_each, strict=True))
    gpus = units.count(deployment.gpus, f"{deployment.chip.name} GPU")
    if len({pool.chip.id for pool in deployment.pools}) > 1:
        gpus = units.count(deployment.gpus, "GPU")
    *rest, last = (f"{there.gpus:,} at {site.name}" for site, there, _ in sited)
    split = f"{', '.join(rest)} and {last}"
    for site, there, sheet in sited:
        if sheet.gpus is None:
            return sheet.answer
        if there.shortfalls or (there.plan and not there.plan.meets_targets):
            return f"Of {gpus}, {site.name} has {there.gpus:,} for {_share(site.share)} of the peak. {sheet.answer}"
    title = deployment.service.model.title
    if not deployment.follows_demand:
        return f"{gpus} run {title}, {split}, with no demand to size them for."
    served = demand_served(deployment.service) + (at_speed(deployment.plan) if deployment.plan else "")
    usages = [usage for each in deployment.deployments if each.plan and (usage := other_usage(each.plan))]
    assumed = usage_assumed(deployment.service.inputs, usages if len(usages) == len(sited) else [])
    return f"{gpus} serve {title} {served}: {split}.{assumed}"


def _findings(deployment: SitedDeployment, at_each: list[Sheet]) -> Iterator[Finding]:
    """Yields the first site's findings, and those of any other site that bear on the state and are not yet given."""
    names: dict[Finding, list[str]] = {}
    plans = [each.plan for each in deployment.deployments if each.plan and not each.plan.is_on_stated_hardware]
    cautious = sum(max(plan.gpus, plan.counts.cautious.gpus) for plan in plans if plan.counts)
    if is_unsure := cautious > deployment.gpus and not deployment.shortfalls:  # one finding then covers all the sites
        whole = Worksheet("serving")
        report_cautious_count(whole, cautious)
        yield from whole.findings
    for place, (site, sheet) in enumerate(zip(deployment.sites, at_each, strict=True)):
        for each in sheet.findings:
            if is_unsure and each.code == "serving.count_unconfirmed":
                continue
            if not place or each in names or each.state != "feasible":
                names.setdefault(each, []).append(site.name)
    for each, sites in names.items():
        is_everywhere = len(sites) == len(at_each)
        where = "each site" if is_everywhere else " and ".join(sites)
        text = f"At {where}: {each.text}" if not is_everywhere or _COUNTED.search(each.text) else each.text
        yield replace(each, text=text, candidates=tuple(_for_all_sites(fix, where) for fix in each.candidates))


def _for_all_sites(fix: Fix, where: str) -> Fix:
    """Returns a site's fix for the whole workload. One site's count of GPUs cannot stand for all of them."""
    if fixed := [path for name in HARDWARE_FIELDS if fix.changes.get(path := f"serving.{name}")]:
        others = {path: value for path, value in fix.changes.items() if path == "serving.confidence"}
        return Fix("Leave each site's GPUs to be sized.", {**others, **dict.fromkeys(fixed)})
    return fix._replace(text=f"{fix.text[:-1]} at {where}.") if _COUNTED.search(fix.text) else fix
