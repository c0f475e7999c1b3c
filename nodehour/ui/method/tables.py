"""The Method page's tables, generated from the rules and fields that sizing itself uses."""

from collections.abc import Iterator
from typing import Any

from nodehour.catalog import Catalog
from nodehour.result.rules import Chapter, Rule
from nodehour.scenario.fields import FieldSpec, Inputs, field_spec
from nodehour.text import units
from nodehour.ui.kit import markup
from nodehour.ui.kit.markup import Html, tag

_RULE_COLUMNS = ("Line", "Formula", "Unit", "Source")
_INPUT_COLUMNS = ("Input", "Meaning", "Default", "Accepted")
_CHIP_COLUMNS = (
    "Chip",
    "Dense BF16, TFLOPS",
    "Memory, GB",
    "Engine sees, GB",
    "Bandwidth, TB/s",
    "GPUs per node",
    "Source",
)
_STATES = {
    "Feasible": "Every capacity that can be calculated is met.",
    "Conditional": "A figure or an answer is missing, or something must be confirmed.",
    "Insufficient": "A capacity is not met. The finding names what is short, by how much, and the nearest fix.",
}


def rules_table(chapter: Chapter) -> Html:
    rows = (markup.row(_rule_cells(rule), _RULE_COLUMNS) for rule in chapter.rules)
    return tag("div", tag("p", chapter.introduction), markup.table(_RULE_COLUMNS, rows, "stacks"))


def _rule_cells(rule: Rule) -> tuple[str, ...]:
    name = tag("span", rule.label, tag("code", rule.key))
    formula = tag(
        "span", tag("em", f"If {rule.when}: ") if rule.when else "", rule.formula, tag("span", rule.note, css="quiet")
    )
    return name, formula, rule.unit, markup.with_links(rule.source)


def inputs_table(group: type[Inputs]) -> Html:
    return markup.table(_INPUT_COLUMNS, _input_rows(group, ""), "stacks")


def _input_rows(group: type[Inputs], prefix: str) -> Iterator[Html]:
    for name in group.model_fields:
        field = field_spec(group, name)
        if name == "sent":
            continue
        if field.group:
            yield tag("tr", tag("th", field.label, colspan=str(len(_INPUT_COLUMNS))), css="group")
            yield from _input_rows(field.group, f"{prefix}{name}.")
            continue
        label = tag("span", field.label, tag("code", prefix + name))
        accepted = "" if field.kind == "other" else field.accepted
        yield markup.row((label, field.help, _shown(field.default, field), accepted), _INPUT_COLUMNS)


def _shown(default: Any, field: FieldSpec) -> str:
    if isinstance(default, tuple):
        return ", ".join(_shown(each, field) for each in default)
    if isinstance(default, bool):
        return "on" if default else "off"
    return "" if default is None else units.show(field.choices.get(default, default), field.unit)


def chips_table(catalog: Catalog) -> Html:
    rows = []
    for chip in catalog.chips.values():
        figures = (chip.bf16_tflops, chip.memory_gb, chip.visible_bytes / units.GB, chip.bandwidth_tb_s, chip.per_node)
        checked = " (second-hand)" if chip.checked == "secondary" and chip.source_url else ""
        source = tag("span", markup.with_links(chip.source), checked, tag("span", chip.note, css="quiet"))
        cells = (units.figure(figure, 4) if figure else "not known" for figure in figures)
        rows.append(markup.row((tag("span", chip.name, tag("code", chip.id)), *cells, source), _CHIP_COLUMNS))
    return markup.table(_CHIP_COLUMNS, rows, "stacks")


def states_table() -> Html:
    columns = ("State", "Meaning")
    intro = (
        "The worst finding sets the state. None of them certifies compatibility, availability or latency under load."
    )
    return tag("div", tag("p", intro), markup.table_of_cells(columns, _STATES.items()))
