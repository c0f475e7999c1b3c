"""Where an engine cannot run a model on a chip, or may not, and the nearest choices that it does run."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.engine_support import SupportRule, generation_of
from nodehour.model import WEIGHT_FORMATS, FormatName
from nodehour.result.summary import Fix, State
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.engine import ENGINES
from nodehour.serving.desk import desk_for
from nodehour.serving.plan import asks_for_plan, plan_for
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.support import obstacles, refusal
from nodehour.serving.report.fixes import describe_with_gpus, fix

_FINDINGS: dict[str, tuple[str, State, str]] = {
    "fails": ("engine_cannot_run", "insufficient", "Change the chip, the engine or the precision."),
    "confirm": ("engine_unconfirmed", "conditional", "Confirm that it starts, or change the engine or the precision."),
    "dropped": ("engine_dropped_model", "conditional", "Pin release {}, or confirm that another engine serves it."),
}
_COMMON_FORMATS: tuple[FormatName, ...] = ("fp8", "bf16")
_TRIED_OF_EACH_KIND = 2


class _Alternative(NamedTuple):
    name: str
    service: Service
    chip: Chip
    changes: dict[str, Any]


def describe_obstacle(rule: SupportRule, chip: Chip) -> str:
    """Returns a sentence that names the engine and its rule."""
    if rule.support == "dropped":
        return f"{ENGINES[rule.engine]} no longer serves this kind of model: {rule.rule} is the last release that does."
    return f"{obstacle_headline(rule, chip)}: {rule.rule}."


def obstacle_headline(rule: SupportRule, chip: Chip) -> str:
    return f"{ENGINES[rule.engine]} {'cannot' if rule.support == 'fails' else 'may not'} run this on {chip.name}"


def check_support(sheet: Worksheet, service: Service, chip: Chip, catalog: Catalog) -> None:
    """Records the rule that refuses the service, or else those that leave it in doubt."""
    found = obstacles(service, chip)
    fixes = _fixes(service, chip, catalog) if found else []
    for rule in [rule for rule in found if rule.support == "fails"][:1] or found:
        code, state, advice = _FINDINGS[rule.support]
        sheet.find(code, state, describe_obstacle(rule, chip), advice.format(rule.rule), *fixes)
    if generation_of(chip) is None and service.weights != "bf16":
        engine, weights = ENGINES[service.inputs.engine.name], service.weights.upper()
        sheet.remark("engine_unchecked", f"Whether {engine} runs {weights} weights on this chip is not known.")


def _fixes(service: Service, chip: Chip, catalog: Catalog) -> list[Fix]:
    """Returns the changes that clear an obstacle and leave no refusal. Those that suffice come first."""
    found, is_refused = set(obstacles(service, chip)), bool(refusal(service, chip))

    def best(alternatives: Iterable[_Alternative]) -> list[_Alternative]:
        running = [
            (set(obstacles(each.service, each.chip)), each)
            for each in alternatives
            if not refusal(each.service, each.chip)
        ]
        better = [(len(left), each) for left, each in running if is_refused or left < found]
        return [each for _, each in sorted(better, key=lambda pair: pair[0])[:_TRIED_OF_EACH_KIND]]

    enough, partial = [], []
    for name, other, other_chip, changes in (
        *best(_other_settings(service, chip)),
        *best(_other_chips(service, chip, catalog)),
    ):
        if not asks_for_plan(other):
            enough.append(fix(f"Use {name}, on {desk_for(other, other_chip).placement}.", **changes))
        elif (plan := plan_for(other, other_chip)).meets_targets:
            enough.append(fix(f"Use {name}, on {describe_with_gpus(plan)}.", **changes))
        else:
            partial.append(fix(f"Use {name}.", **changes))
    return enough + partial


def _other_chips(service: Service, chip: Chip, catalog: Catalog) -> Iterator[_Alternative]:
    for each in sorted(catalog.leading_chips(chip), key=lambda each: each.vendor != chip.vendor):
        if generation_of(each):
            yield _Alternative(each.name, service, each, {"chip": each.id})


def _other_settings(service: Service, chip: Chip) -> Iterator[_Alternative]:
    engine = service.inputs.engine
    if engine.kv_cache == "fp8":
        yield _Alternative("a BF16 cache", service.with_cache("bf16"), chip, {"engine__kv_cache": "bf16"})
    # An engine is changed only to vLLM, whose rules are best known.
    with_vllm = service.with_inputs(engine=engine.model_copy(update={"name": "vllm"}))
    yield _Alternative(ENGINES["vllm"], with_vllm, chip, {"engine__name": "vllm"})
    for name in _COMMON_FORMATS:
        if WEIGHT_FORMATS[name].bits >= WEIGHT_FORMATS[service.weights].bits:
            yield _Alternative(f"{name.upper()} weights", service._replace(weights=name), chip, {"weights": name})
