"""The catalogue: a value that is passed in, so one user's additions never become another's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property
from typing import Self

from nodehour.catalog.chips import Chip
from nodehour.catalog.models import ModelRecord, builtin_models
from nodehour.catalog.table import read_table
from nodehour.catalog.terms import USUAL_TERMS
from nodehour.errors import InputError, quoted
from nodehour.scenario import Scenario
from nodehour.scenario.custom import Term
from nodehour.scenario.messages import suggestion


@dataclass(frozen=True, kw_only=True)
class Catalog:
    as_of: date
    chips: Mapping[str, Chip]
    terms: Mapping[str, Term]
    models: Mapping[str, ModelRecord]

    def including(self, scenario: Scenario) -> Self:
        """With the scenario's own chips and terms. They win, so a later catalogue never changes a saved deal's chip."""
        if not scenario.custom_chips and not scenario.custom_terms:
            return self
        chips = {chip.id: Chip(**chip.model_dump(), lead=True) for chip in scenario.custom_chips}
        terms = {term.name: term for term in scenario.custom_terms}
        return replace(self, chips={**self.chips, **chips}, terms={**self.terms, **terms})

    def chip(self, name: str, field: str) -> Chip:
        """By id, name or alias, whatever the letter case and punctuation. Never by a part of one."""
        chip = self.chips.get(name) or self._chips_by_any_name.get(_squeezed(name))
        if chip is None:
            raise InputError(field, f"got {quoted(name)}, which is not a known chip. {suggestion(name, self.chips)}")
        return chip

    def term(self, name: str, field: str) -> Term:
        term = self.terms.get(name) or self.terms.get(name.lower())
        if term is None:
            accepted = ", ".join(self.terms)
            raise InputError(field, f"got {quoted(name)}; accepted: {accepted}, or one added under custom_terms")
        return term

    def model(self, name: str, field: str) -> ModelRecord:
        known = name if name in self.models else next((id for id in self.models if id.lower() == name.lower()), None)
        if known is None:
            advice = f"{suggestion(name, self.models)} Accepted: a catalogue id, or else the model's config".lstrip()
            raise InputError(field, f"got {quoted(name)}, which is not in the catalogue. {advice}")
        return self.models[known]

    def leading_chips(self, chosen: Chip) -> list[Chip]:
        return [chip for chip in self.chips.values() if chip.lead or chip is chosen]

    @cached_property
    def _chips_by_any_name(self) -> dict[str, Chip]:
        return {
            _squeezed(name): chip
            for chip in self.chips.values()
            for name in (*chip.aliases.split("|"), chip.name, chip.id)
            if _squeezed(name)
        }


@cache
def builtin_catalog() -> Catalog:
    chips = read_table("chips.csv", Chip)
    return Catalog(
        as_of=max(chip.as_of for chip in chips if chip.as_of),
        chips={chip.id: chip for chip in chips},
        terms={term.name: term for term in USUAL_TERMS},
        models=builtin_models(),
    )


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
