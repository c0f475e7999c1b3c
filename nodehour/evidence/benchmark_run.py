"""One run of a user's serving benchmark, in the fields of a measurement, whatever tool made it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nodehour.evidence.serving_study import engine_name, weight_name
from nodehour.scenario.engine import ENGINES, KV_CACHES
from nodehour.scenario.fields import field_spec
from nodehour.scenario.serving import MAX_OTHER_LOADS, MeasuredLoad, MeasuredServing
from nodehour.text import units

_COUNTS = ("gpus", "users")
_SETUP = ("model", "chip", "gpus", "weights", "kv_cache", "engine", "shared_prefix_tokens", "static_batch")
_SAME_LENGTH = 1.2  # the means of lengths that are drawn at random differ a little from run to run


@dataclass(frozen=True)
class Benchmark:
    tool: str
    known: Mapping[str, Any]  # those fields of `MeasuredServing` that the file gives; the user is asked for the rest
    cautions: tuple[str, ...] = ()
    failed: int = 0  # requests
    variant: str = ""  # what else tells its server from those of the file's other runs

    def __str__(self) -> str:
        known = self.known
        parts = [units.show(known["tokens_per_s"], "tokens/s")]
        if "users" in known:
            parts.append(f"{units.count(known['users'], 'user')} at once")
        if "prompt_tokens" in known and "output_tokens" in known:
            parts.append(f"{known['prompt_tokens']:,} tokens in and {known['output_tokens']:,} out")
        return ", ".join(filter(None, [*parts, known.get("model"), known.get("chip"), self.variant]))

    def differs_only_in_load(self, other: "Benchmark") -> bool:
        def is_as_long(name: str) -> bool:
            shorter, longer = sorted(run.known.get(name, 0) for run in (self, other))
            return bool(longer <= _SAME_LENGTH * shorter)

        same_setup = all(self.known.get(name) == other.known.get(name) for name in _SETUP)
        return same_setup and self.variant == other.variant and all(map(is_as_long, ("prompt_tokens", "output_tokens")))


def other_loads(chosen: Benchmark, runs: Sequence[Benchmark]) -> list[dict[str, Any]]:
    """Returns the runs of the chosen one's setup at other numbers of users: the last of each, evenly thinned."""
    alike = (run.known for run in runs if "users" in run.known and run.differs_only_in_load(chosen))
    by_users = {known["users"]: known for known in alike if known["users"] != chosen.known.get("users")}
    kept = sorted(by_users)[:: math.ceil(len(by_users) / MAX_OTHER_LOADS) or 1]
    return [{name: value for name, value in by_users[n].items() if name in MeasuredLoad.model_fields} for n in kept]


def benchmark_run(
    tool: str,
    given: Mapping[str, Any],
    *,
    rate: float | None = None,
    failed: float | None = None,
    cautions: Iterable[str] = (),
    variant: Any = "",
) -> Benchmark:
    """Returns the run with those of the given figures that make sense. `rate` is that of paced requests."""
    known = {name: cleaned for name, value in given.items() if (cleaned := _cleaned(name, value))}
    notes = list(cautions)
    if rate:
        notes.append(
            f"Requests were paced at {units.figure(rate, 3)} per second, so this may be the load that was "
            "offered, not the most that the replica can do."
        )
    if failed:
        notes.append(f"{units.count(failed, 'request')} failed.")
    return Benchmark(tool, known, tuple(notes), round(failed or 0), _text(variant) or "")


def _cleaned(name: str, value: Any) -> Any:
    choices: dict[str, tuple[Callable[[str], str], Mapping[str, str]]] = {
        "engine": (engine_name, ENGINES),
        "weights": (weight_name, field_spec(MeasuredServing, "weights").choices),
        "kv_cache": (weight_name, KV_CACHES),
    }
    if name in choices:
        usual_name, accepted = choices[name]
        return usual_name(value) if isinstance(value, str) and usual_name(value) in accepted else None
    if name in ("model", "chip"):
        return _text(value)
    if name == "static_batch":
        return value is True
    if not (number := positive(value)):
        return None
    # Six digits keep a link short.
    return max(1, round(number)) if name in _COUNTS or name.endswith("_tokens") else units.significant(number, 6)


def _text(value: Any) -> str | None:
    return " ".join(value.split())[:200] if isinstance(value, str) and value.isprintable() else None


def at(node: Any, *path: str | int) -> Any:
    """Returns what lies at this path through objects and lists, or None if there is no such place."""
    for key in path:
        if isinstance(key, int):
            node = node[key] if isinstance(node, list) and key < len(node) else None
        else:
            node = node.get(key) if isinstance(node, dict) else None
    return node


def positive(given: Any) -> float | None:
    """Returns the number if it is finite and above zero. Metadata and an unlimited rate arrive as text."""
    try:
        number = math.nan if isinstance(given, bool) else float(given)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 < number < math.inf else None


def times(*factors: Any) -> float | None:
    """Returns the product, or None if any factor is not a positive number."""
    return positive(math.prod(positive(each) or 0 for each in factors))


def per(total: Any, count: Any) -> float | None:
    """Returns the quotient, or None if either is not a positive number."""
    divisor = positive(count)
    return times(total, 1 / divisor) if divisor else None
