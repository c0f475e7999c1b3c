"""The definitions of lines. One template gives the formula, the working and the entry on the Method page."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from nodehour.text import units

Operand = float | str | date
OWN_METHOD = "Nodehour's method"
_OPERAND = re.compile(r"\{(\w+)(?::([^{}]+))?\}")
_ROUNDS = re.compile(r"ceil|floor|round\(|≥|−")


class Rule(NamedTuple):
    """How one line is worked out.

    `template` holds operands in braces: `{gpu_hours:GPU-hours} ÷ {window}` reads "GPU-hours ÷ window" as a formula and
    takes `gpu_hours` and `window` as numbers. A key may have several rules, each with the case it covers in `when`.
    """

    key: str
    label: str
    unit: str
    template: str
    source: str
    when: str
    note: str

    @property
    def formula(self) -> str:
        return _parsed(self.template).formula

    def working(self, operands: Mapping[str, Operand | None]) -> str:
        _, blanks, names, digits = _parsed(self.template)
        return blanks % tuple([as_written(operands[name], digits) for name in names])


class _Parsed(NamedTuple):
    formula: str
    blanks: str  # with %s for each operand
    names: tuple[str, ...]
    digits: int


@lru_cache(maxsize=2_048)
def _parsed(template: str) -> _Parsed:
    return _Parsed(
        formula=_OPERAND.sub(lambda operand: operand[2] or operand[1].replace("_", " "), template),
        blanks=_OPERAND.sub("%s", template.replace("%", "%%")),
        names=tuple(operand[1] for operand in _OPERAND.finditer(template)),
        # A rounded operand could land on the wrong side of a step or spoil a difference, so those keep more digits.
        digits=11 if _ROUNDS.search(template) else 6,
    )


@dataclass
class Chapter:
    """The rules whose keys share a prefix, with the words that introduce them on the Method page."""

    prefix: str
    title: str
    introduction: str
    rules: list[Rule] = field(default_factory=list)

    def rule(
        self,
        name: str,
        label: str,
        unit: str,
        template: str,
        *,
        source: str = OWN_METHOD,
        when: str = "",
        note: str = "",
    ) -> Rule:
        self.rules.append(Rule(f"{self.prefix}.{name}", label, unit, template, source, when, note))
        return self.rules[-1]

    def variant(self, of: Rule, template: str, *, when: str, note: str = "") -> Rule:
        """Returns a rule for another way to reach the same line."""
        self.rules.append(Rule(of.key, of.label, of.unit, template, of.source, when, note))
        return self.rules[-1]


def as_written(operand: Operand | None, digits: int = 11) -> str:
    if operand is None:
        raise LookupError("a formula uses an operand that has no value")
    if isinstance(operand, date):
        return operand.isoformat()
    if isinstance(operand, int) and digits > 6 and operand < 10**15:
        return f"{operand:,}"
    return operand if isinstance(operand, str) else units.figure(operand, digits)


def summed(amounts: Iterable[float]) -> str:
    """Returns the amounts as a working writes a sum."""
    return " + ".join(map(as_written, amounts))
