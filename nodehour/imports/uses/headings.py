"""The columns of a table of uses, and the headings that requests for proposal give them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from nodehour.catalog.cells import column_name
from nodehour.catalog.columns import FreelyHeaded, Match, heading_words
from nodehour.catalog.grid import Choices


class UseColumns(FreelyHeaded):
    """Each column has the title that the grid and the template give it. Whole numbers are counts."""

    name: str = Field(title="Name")
    preset: str = Field("", title="Kind")
    people: int = Field(0, title="People")
    requests_per_person: float = Field(0, title="Requests per person per day")
    requests_in_total: int = Field(0, title="Requests per day in total")
    users_at_once: int = Field(0, title="Users at once")
    requests_per_s: float = Field(0, title="Peak requests per second")
    documents_per_night: int = Field(0, title="Documents per night")
    audio_hours_per_day: float = Field(0, title="Audio hours per day")
    prompt_tokens: int = Field(0, title="Prompt tokens")
    output_tokens: int = Field(0, title="Output tokens")
    longest_context_tokens: int = Field(0, title="Longest request")
    hours: str = Field("", title="Hours")
    model: str = Field("", title="Model")
    target: str = Field("", title="Target")
    first_token_s: float = Field(0, title="First token")
    user_tokens_per_s: float = Field(0, title="Tokens/s per user")
    chip: str = Field("", title="Chip")
    weights: str = Field("", title="Weights")
    redundancy: str = Field("", title="Able to lose")

    @classmethod
    def matches(cls, header: Sequence[str], choices: Choices) -> list[Match]:
        found = [_match(heading) for heading in header]
        chosen = map(choices.for_heading, header)
        read = {match.field if choice is None else choice for match, choice in zip(found, chosen, strict=True)}
        if "people" in read and read.isdisjoint(("requests_per_person", "requests_in_total")):
            return found
        # With no people, or beside the other of the two, a day's requests have only one meaning.
        other = "requests_per_person" if "people" in read and "requests_in_total" in read else "requests_in_total"
        return [Match(other, "", len(_RULES) + 2) if match.doubt == _EACH_OR_ALL else match for match in found]


TITLES = {name: field.title or name for name, field in UseColumns.model_fields.items()}


class _Rule(NamedTuple):
    """A heading that has all of the patterns, as whole words, is read as the column or is in doubt."""

    patterns: tuple[str, ...]
    column: str = ""
    doubt: str = ""


_EACH_OR_ALL = "since it may be requests_per_person or requests_in_total"
_PER_DAY = "since requests are read per day, in total or per person, or per second at the peak"
_REQUESTS = "requests?|reqs?|quer(?:y|ies)|prompts|questions|calls|messages|interactions|transactions|volumes?"
_PERSON = "user|person|employee|head|seat|agent|staff|developer|capita|each"
_PEOPLE = "users|people|persons|employees|staff|headcount|seats|ftes?|(?:user|employee) (?:count|base|population)"
_DAY = "day|daily|d"
_DOCUMENTS = "documents?|docs?|files|items|records"
_IN, _OUT = "inputs?|prompt|in(?! tokens)|isl", "outputs?|out|osl|completion|response|reply|answer|generated"
_LENGTH = "tokens?|tok|length|len|size"
_MOST = "max|maximum|longest"
_SPEED = "(?:tokens?|tok) (?:per )?(?:s|sec|second)|tps"
# The first rule that fits decides. Of two columns for one field, that of the earlier rule is read.
_RULES = (
    _Rule(("description|notes?|comments?|remarks?|owner|sponsor|contact|id|ref|priority|growth|cost|price|budget",)),
    _Rule(
        ("pct|percent|share|adoption", f"{_PEOPLE}|{_REQUESTS}|active|adoption|concurren[a-z]+"),
        doubt="since people and requests are read as counts",
    ),
    _Rule(("k|m|000s?|thousands?|millions?",), doubt="since its heading scales its figures, and cells are read as is"),
    _Rule(("tpot|itl|per token|inter token",), doubt="since speed is read in tokens per second"),
    _Rule(("words|pages|characters|chars",), doubt="since lengths are read only in tokens"),
    _Rule(("audio|speech|recordings?", "hours|hrs", _DAY), "audio_hours_per_day"),
    _Rule(("audio|recordings?", "hours|hrs|minutes|mins?"), doubt="since audio is read in hours per day"),
    _Rule(("ttft|first token",), "first_token_s"),
    _Rule((_SPEED, _PERSON), "user_tokens_per_s"),
    _Rule((_SPEED, "speed"), "user_tokens_per_s"),
    _Rule((_SPEED,), doubt="since it may be user_tokens_per_s or the speed of all users together"),
    _Rule(("end to end|e2e|total|full|complete", "latency|time"), doubt="since a target is for the first token"),
    _Rule(("latency|response times?|speed|performance",), "target"),
    _Rule(("concurrent|concurrency|simultaneous|at once",), "users_at_once"),
    _Rule((f"rps|qps|(?:{_REQUESTS}) (?:per )?(?:s|sec|second)", "avg|average|mean"), doubt="since it is no peak"),
    _Rule((f"rps|qps|(?:{_REQUESTS}) (?:per )?(?:s|sec|second)",), "requests_per_s"),
    _Rule(("tokens", "day|daily|month|monthly|year"), doubt="since lengths are read for one request"),
    _Rule(("context (?:window|limit)",), "longest_context_tokens"),
    _Rule((_MOST, f"{_IN}|{_OUT}"), doubt="since it is neither a mean nor the whole of the longest request"),
    _Rule((_MOST, f"context|{_LENGTH}"), "longest_context_tokens"),
    _Rule((_IN, _OUT, _LENGTH), doubt="since the prompt and the output need a column each"),
    _Rule((_IN, _LENGTH), "prompt_tokens"),
    _Rule((_OUT, _LENGTH), "output_tokens"),
    _Rule(("^(?:avg |average |mean |typical )?(?:input|prompt|isl)$",), "prompt_tokens"),
    _Rule(("^(?:avg |average |mean |typical )?(?:output|osl)$",), "output_tokens"),
    _Rule(("tokens|context",), doubt="since it may be prompt_tokens, output_tokens or longest_context_tokens"),
    _Rule((f"{_DOCUMENTS}|{_REQUESTS}", "night|nightly|overnight|batch"), "documents_per_night"),
    _Rule((_DOCUMENTS, _DAY), doubt="since it may be documents_per_night or requests_in_total"),
    _Rule((_REQUESTS, f"per (?!{_DAY}|{_PERSON}|work|business)[a-z]+"), doubt=_PER_DAY),
    _Rule((_REQUESTS, _DAY, _PERSON), "requests_per_person"),
    _Rule((_REQUESTS, _DAY, "total|all|overall"), "requests_in_total"),
    _Rule((_REQUESTS, _DAY), doubt=_EACH_OR_ALL),
    _Rule((_REQUESTS,), doubt=_PER_DAY),
    _Rule((_DOCUMENTS,), doubt="since it may be documents_per_night or the size of a library"),
    _Rule(("hours", "saved|savings?|peak|busy|busiest")),
    _Rule(("hours|hrs|window|schedule|operating|opening",), "hours"),
    _Rule((_PEOPLE, "peak|online"), doubt="since it may be people or users_at_once"),
    _Rule((_PEOPLE,), "people"),
    _Rule(("models?|llm", "gpu|embedding|embedder|reranker|deployment|pricing|delivery|operating|type")),
    _Rule(("models?|llm",), "model"),
    _Rule(("^(?:gpu|chip|accelerator)(?: type)?$",), "chip"),
    _Rule(("precision|quanti[sz]ation",), "weights"),
    _Rule(("redundancy|resilience|ha|high availability|n 1",), "redundancy"),
    _Rule(("^(?:(?:use case|workload|ai) )?(?:type|kind|pattern|category|mode)$",), "preset"),
    _Rule(("^(?:ai |genai )?(?:use ?cases?|uses?|workloads?|applications?)(?: name| title)?$",), "name"),
    _Rule(("^(?:(?:app|service|scenario|project|solution|initiative)(?: name)?|title)$",), "name"),
    _Rule(("use case", "name|title|application|workload"), "name"),
    _Rule(("sla|slo|target",), "target"),
)
_OWN = {column_name(heading).replace("_", ""): name for name, title in TITLES.items() for heading in (name, title)}


def _match(heading: str) -> Match:
    words = heading_words(re.sub(r"(?i)(?<=case) ?(?:#|no\b|number)", " id", heading).replace("%", " pct "))
    if own := _OWN.get("".join(words)):
        return Match(own, "", 1)
    phrase = " ".join(words)
    for distance, rule in enumerate(_RULES, 2):
        if all(re.search(rf"\b(?:{pattern})\b", phrase) for pattern in rule.patterns):
            return Match(rule.column, "", distance, rule.doubt)
    return Match()
