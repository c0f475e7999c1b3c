"""Finds the inputs that a buyer's request states in English. It matches patterns, and leaves out all else."""

from datetime import date
from itertools import groupby
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.errors import InputError
from nodehour.imports.pasted_request import amounts, dates, names, purposes
from nodehour.imports.pasted_request.mentions import Mention, Request

MAX_CHARACTERS = 20_000


class Suggestion(NamedTuple):
    """An input that a request speaks of. With several values, the user has to say which is meant."""

    name: str
    values: tuple[Any, ...]
    words: tuple[str, ...]

    @property
    def is_certain(self) -> bool:
        return len(self.values) == 1


def read_request(text: str, catalog: Catalog, today: date) -> list[Suggestion]:
    """Returns the suggestions in the order of the text. A date with no year is the next one after `today`."""
    if len(text) > MAX_CHARACTERS:
        raise InputError("request", f"got {len(text):,} characters; accepted: up to {MAX_CHARACTERS:,}")
    request = Request(text)
    # Each takes the words that it reads, so the 70B of a model's name is not also a size.
    found = [*names.models(request, catalog), *dates.days(request, today), *amounts.prices(request)]
    found += [*names.chips(request, catalog), *amounts.quantities(request), *purposes.choices(request)]
    found += purposes.goals(request, found)
    found.sort(key=lambda each: each.start)
    order = [each.name for each in found]
    by_name = groupby(sorted(found, key=lambda each: order.index(each.name)), lambda each: each.name)
    return [_suggestion(name, list(mentions), text) for name, mentions in by_name]


def _suggestion(name: str, mentions: list[Mention], text: str) -> Suggestion:
    values = dict.fromkeys(each.value for each in mentions)
    return Suggestion(name, tuple(values), tuple(dict.fromkeys(text[each.start : each.end] for each in mentions)))
