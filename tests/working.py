"""Recomputes a line's printed working, the way a buyer with a calculator would. It shares no code with the product."""

import math
import re
import statistics
from datetime import date

_TERMS = {720: "1m", 1008: "6w", 1440: "2m", 2160: "3m", 4380: "6m", 8760: "1y"}


def _settled(number):
    """Ten digits, as a calculator shows them."""
    return round(number) if math.isclose(number, round(number), rel_tol=1e-9) else number


_FUNCTIONS = {
    "ceil": lambda number: math.ceil(_settled(number)),
    "floor": lambda number: math.floor(_settled(number)),
    "round": round,
    "max": max,
    "min": min,
    "sqrt": math.sqrt,
    "median": lambda *numbers: statistics.median(numbers),
    "least_holding": lambda options, need: min(option for option in options if _settled(need / option) <= 1),
}


def evaluate(working):
    text = re.sub(r"\d{4}-\d\d-\d\d", lambda day: str(date.fromisoformat(day[0]).toordinal()), working)
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    text = re.sub(r"(?:shortest|smallest) of \((.*?)\) ≥ (.*)", r"least_holding([\1], \2)", text)
    return eval(
        text.translate(str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"})), {"__builtins__": {}}, _FUNCTIONS
    )


def check_line(key, line, terms=()):
    """`line` is as the JSON export gives it; `terms` are the scenario's own."""
    value, working = line["value"], line["working"]
    assert all(line[part] for part in ("label", "formula", "working", "source")), key
    if hours := re.fullmatch(r"the term of (\S+) hours", working):
        own = {term["name"]: term["hours"] for term in terms}
        assert math.isclose(
            own.get(value) or {name: h for h, name in _TERMS.items()}[value], evaluate(hours[1]), rel_tol=1e-5
        )
    elif line["unit"] == "date":
        assert date.fromordinal(evaluate(working)).isoformat() == value, (key, working, value)
    elif isinstance(value, str):
        assert working == value, key
    else:
        assert math.isfinite(value) and value >= 0, (key, value)
        # Operands are printed to six digits, so only a count that is rounded must come out exactly.
        exact = isinstance(value, int) and re.search("ceil|floor", working)
        assert math.isclose(evaluate(working), value, rel_tol=1e-9 if exact else 5e-5, abs_tol=1e-9), (
            key,
            working,
            value,
        )


def check_summary(summary):
    exported = summary.to_dict()
    for key, line in exported["lines"].items():
        check_line(key, line, exported["scenario"].get("custom_terms", ()))
