"""Collects a sheet's lines, findings and questions once the arithmetic is done."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

from nodehour.result.rules import OWN_METHOD, Operand, Rule, as_written
from nodehour.result.summary import Basis, Finding, Fix, LayoutWords, Line, Question, Rows, Sheet, State, worst_first
from nodehour.scenario.fields import Inputs, field_spec


class Worksheet:
    def __init__(self, name: str) -> None:
        self.name = name
        self.tables: dict[str, Callable[[], Rows]] = {}
        self.comparisons: list[str] = []
        self.command = ""
        self.layout: LayoutWords | None = None
        self._assumptions: dict[str, Line] = {}
        self._results: dict[str, Line] = {}
        self._findings: list[Finding] = []
        self._questions: list[Question] = []

    def echo(self, inputs: Inputs, *names: str, prefix: str = "", whose: str = "") -> None:
        """Records inputs as lines, stated or not. An input with no value has no line."""
        for name in names:
            value = getattr(inputs, name)
            if value is not None:
                field = field_spec(type(inputs), name)
                shown = field.choices.get(value, value)
                label = f"{whose}: {field.label.lower()}" if whose else field.label
                self.assume(f"{prefix or self.name}.{name}", label, shown, field.unit, inputs.basis(name))

    def assume(self, key: str, label: str, value: Operand, unit: str, basis: Basis, source: str = "") -> None:
        """Records a figure that the user gave or measured, or the default that stands in for it."""
        origins = {"default": ("default", OWN_METHOD), "measured": ("from the request log", "Your request log")}
        formula, origin = origins.get(basis, ("as stated", "The scenario"))
        self._take(key, label, value, unit, basis, formula, source or origin)

    def look_up(self, key: str, label: str, value: Operand, unit: str, source: str, basis: Basis) -> None:
        """Records a figure that belongs to a chip, a model or a product."""
        self._take(key, label, value, unit, basis, "from the specification", source)

    def _take(self, key: str, label: str, value: Operand, unit: str, basis: Basis, formula: str, source: str) -> None:
        plain = _plain(value)
        self._assumptions[key] = Line(label, plain, unit, None, None, basis, formula, as_written(plain), source)

    def add(
        self, rule: Rule, value: Operand, /, basis: Basis = "calculated", source: str = "", **operands: Operand | None
    ) -> None:
        """Records a figure with the numbers that went into it."""
        lines = self._assumptions if basis in ("stated", "default") else self._results
        working = rule.working(operands)
        lines[rule.key] = Line(
            rule.label, _plain(value), rule.unit, None, None, basis, rule.formula, working, source or rule.source
        )

    def predict(self, rule: Rule, value: float, low: float, high: float, /, **operands: Operand | None) -> None:
        """Records a prediction, which always comes with its range."""
        self.add(rule, value, "predicted", "", **operands)
        self._results[rule.key] = replace(self._results[rule.key], low=low, high=high)

    def find(self, code: str, state: State, text: str, advice: str = "", *candidates: Fix) -> None:
        """Records a finding. `advice` stands where none of the candidate fixes holds."""
        self._findings.append(Finding(f"{self.name}.{code}", state, text, advice, candidates))

    def remark(self, code: str, text: str, advice: str = "", *candidates: Fix) -> None:
        self.find(code, "feasible", text, advice, *candidates)

    def ask(self, field: str, text: str) -> None:
        self._questions.append(Question(field, text))

    @property
    def findings(self) -> tuple[Finding, ...]:
        return worst_first(self._findings)

    def finish(self, answer: str, *, gpus: int | None, headline: tuple[str, ...], left_out: str) -> Sheet:
        """Returns the sheet. `headline` names up to four lines, and those that are not there are passed over."""
        return Sheet(
            answer=answer,
            gpus=gpus,
            headline=tuple(key for key in headline if key in self._results or key in self._assumptions),
            comparisons=tuple(self.comparisons),
            left_out=left_out,
            command=self.command,
            assumptions=self._assumptions,
            results=self._results,
            findings=self.findings,
            questions=tuple(self._questions),
            tables=self.tables,
            layout=self.layout,
        )


def _plain(value: Operand) -> float | str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value.isoformat() if isinstance(value, date) else value
