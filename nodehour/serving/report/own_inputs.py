"""A use's own lines, where the GPUs that it runs on were sized for other traffic than its own."""

from dataclasses import replace

from nodehour.result.summary import Sheet, worst_first
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.serving import PRESET_FIELDS
from nodehour.serving.deployment import Deployment
from nodehour.serving.report.demand_lines import DEMAND, add_stated_demand
from nodehour.serving.report.inputs import PLAN_INPUTS, record_inputs

_OF_TRAFFIC = ("users", "requests_per_s", "first_token_s", "user_tokens_per_s", *PRESET_FIELDS, *PLAN_INPUTS)
_TRAFFIC_KEYS = frozenset(f"serving.{name}" for name in _OF_TRAFFIC)


def own_inputs(alone: Deployment) -> Worksheet:
    sheet, inputs = Worksheet("serving"), alone.service.inputs
    record_inputs(sheet, alone.service, alone.chip)
    sheet.echo(inputs, *PLAN_INPUTS, "hours")
    add_stated_demand(sheet, inputs)
    return sheet


def laid_over(own: Sheet, of_gpus: Sheet, *, is_repeat: bool) -> Sheet:
    """Returns the use's sheet with the plan of its GPUs. A repeat leaves that plan to another's sheet in exports."""
    assumptions = {key: line for key, line in of_gpus.assumptions.items() if key not in _TRAFFIC_KEYS}
    results = {key: line for key, line in of_gpus.results.items() if not key.startswith(f"{DEMAND.prefix}.")}
    codes, fields = {each.code for each in own.findings}, {each.field for each in own.questions}
    findings = [each for each in of_gpus.findings if each.code not in codes]
    questions = [each for each in of_gpus.questions if each.field not in fields]
    repeated = {*assumptions, *results, *(each.code for each in findings), *(each.field for each in questions)}
    return replace(
        own,
        comparisons=(*own.comparisons, *of_gpus.comparisons),
        command=of_gpus.command,
        assumptions={**assumptions, **own.assumptions},
        results={**own.results, **results},
        findings=worst_first((*own.findings, *findings)),
        questions=(*own.questions, *questions),
        tables=of_gpus.tables,
        repeated=frozenset(repeated - own.lines.keys() if is_repeat else ()),
    )
