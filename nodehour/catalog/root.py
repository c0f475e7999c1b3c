"""The catalogue: a value that is passed in, so one user's additions never become another's."""

import re
from collections.abc import Iterable, Iterator, Mapping, ValuesView
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property
from heapq import nsmallest
from typing import Any, Self, TypeVar

from nodehour.catalog.chip_names import ChipsByModel, parse_chip_name
from nodehour.catalog.chips import Chip
from nodehour.catalog.equipment import Part, ReferencePrice, Server, Software
from nodehour.catalog.letterhead import Letterhead
from nodehour.catalog.models import ModelRecord, builtin_models
from nodehour.catalog.part_index import PartIndex
from nodehour.catalog.table import read_table
from nodehour.catalog.terms import USUAL_TERMS, hours_in
from nodehour.errors import InputError, quoted
from nodehour.scenario import Scenario
from nodehour.scenario.custom import Term
from nodehour.scenario.equipment import Price
from nodehour.scenario.messages import suggestion
from nodehour.scenario.pricing import Rate

Named = TypeVar("Named", Server, Software)
Equipment = TypeVar("Equipment", Server, Part, Software)
_OWN_CHIPS_AT_FIRST, _OWN_CHIPS_AT_MOST = 6, 24
_SOLD_CHIPS_AT_FIRST = 8


@dataclass(frozen=True, kw_only=True)
class Catalog:
    as_of: date
    chips: Mapping[str, Chip]
    terms: Mapping[str, Term]
    models: Mapping[str, ModelRecord]
    servers: Mapping[str, Server]
    parts: Mapping[str, Part]
    software: Mapping[str, Software]
    prices: Mapping[str, Price]
    rates: Mapping[str, Rate]  # the user's rate card
    letterhead: Letterhead
    sold: frozenset[str] = frozenset()  # the ids of the only chips to offer, if the seller has chosen some

    def including(self, scenario: Scenario) -> Self:
        """Returns this catalogue with the scenario's own rows. They win, so a later one never changes a saved deal."""
        own: dict[str, Mapping[str, Any]] = {
            "chips": {chip.id: Chip(**chip.model_dump(), lead=True) for chip in scenario.custom_chips},
            "terms": {term.name: term for term in scenario.custom_terms},
            "servers": {server.id: Server(**server.model_dump(), own=True) for server in scenario.custom_servers},
            "parts": {part.id: Part(**part.model_dump(), own=True) for part in scenario.custom_parts},
            "prices": {price.key: price for price in scenario.custom_prices},
        }
        merged: dict[str, Any] = {name: {**getattr(self, name), **rows} for name, rows in own.items() if rows}
        catalog = replace(self, **merged) if merged else self
        sold = frozenset(catalog.chip(name, "chips_sold").id for name in scenario.chips_sold)
        return replace(catalog, sold=sold) if sold != catalog.sold else catalog

    def find_chip(self, name: str) -> Chip | None:
        """Returns the chip with this id, name or alias, or else with its model, form and memory; a part finds none."""
        named = self.chips.get(name) or self._chips_by_any_name.get(_letters_and_digits(name))
        return named or self.chips_by_model.find(parse_chip_name(name))

    def server(self, name: str, field: str) -> Server:
        server = self.servers.get(name) or _named(name, self.servers.values())
        if server is None:
            advice = suggestion(name, self.servers)
            raise InputError(field, f"got {quoted(name)}, which is not a known server. {advice}".rstrip())
        return server

    def program(self, name: str, field: str) -> Software:
        program = self.software.get(name) or _named(name, self.software.values())
        if program is None:
            advice = suggestion(name, self.software)
            raise InputError(field, f"got {quoted(name)}, which is not known software. {advice}")
        return program

    def gpus_taken(self, server: Server, chip: Chip) -> int | None:
        """Returns the most of this chip that one machine holds; None if the server is not offered with it."""
        return next((most for name, most in server.gpus_by_chip.items() if self.find_chip(name) is chip), None)

    def chip(self, name: str, field: str) -> Chip:
        chip = self.find_chip(name)
        if chip is None:
            raise InputError(field, f"got {quoted(name)}, which is not a known chip. {suggestion(name, self.chips)}")
        return chip

    def term(self, name: str, field: str) -> Term:
        term = self.terms.get(name) or self.terms.get(name.lower())
        if term is None:
            accepted = ", ".join(self.terms)
            raise InputError(field, f"got {quoted(name)}; accepted: {accepted}, or one added under custom_terms")
        return term

    def least_hours(self, rate: Rate, field: str) -> float:
        """Returns the shortest reservation that earns a rate."""
        if rate.term is None:
            return 0
        term = self.terms.get(rate.term) or self.terms.get(rate.term.lower())
        hours = term.hours if term else hours_in(rate.term)
        if hours is None:
            raise InputError(field, f"got {quoted(rate.term)}; accepted: a length such as 6w, 18 months or 3y")
        return hours

    def rate_key(self, rate: Rate, place: str = "") -> str:
        """Returns a key that two rates share if they are for the same thing."""
        chip, hours = self.chip(rate.chip, f"{place}chip"), self.least_hours(rate, f"{place}term")
        seller = f"{rate.provider or ''}/{rate.region or ''}/{rate.instance or ''}"
        return f"{chip.id} {hours:g} {rate.kind} {rate.currency or ''} {seller}".lower()

    def model(self, name: str, field: str) -> ModelRecord:
        known = name if name in self.models else next((id for id in self.models if id.lower() == name.lower()), None)
        if known is None:
            advice = f"{suggestion(name, self.models)} Accepted: a catalogue id, or else the model's config".lstrip()
            raise InputError(field, f"got {quoted(name)}, which is not in the catalogue. {advice}")
        return self.models[known]

    def offered_chips(self, *in_use: Chip) -> list[Chip]:
        """Returns the chips that the seller sells, and those in use, which the buyer may own."""
        ids = self.sold | {chip.id for chip in in_use} if self.sold else self.chips
        return [chip for chip in self.chips.values() if chip.id in ids]

    def leading_chips(self, chosen: Chip) -> list[Chip]:
        """Returns the chips that a comparison shows at first."""
        if self.sold:
            return self.compared_chips(chosen, _SOLD_CHIPS_AT_FIRST)
        return [chip for chip in self.compared_chips(chosen, _OWN_CHIPS_AT_FIRST) if chip.lead or chip is chosen]

    def compared_chips(self, chosen: Chip, most_own: int = _OWN_CHIPS_AT_MOST) -> list[Chip]:
        """Returns the built-in chips, the chosen one, and those of the user's own that are most like it.

        Each compared chip is sized on every move of a slider, so a large upload must not bring them all in.
        Chips that the seller has chosen take the place of both kinds.
        """
        builtin, own = ([], self.offered_chips(chosen)) if self.sold else self._builtin_and_own_chips
        if len(own) > most_own:
            own = nsmallest(most_own, own, key=lambda chip: (chip is not chosen, chip.unlikeness_to(chosen)))
        return [*builtin, *own]

    @property
    def reference_prices(self) -> tuple[ReferencePrice, ...]:
        return _reference_prices()

    @cached_property
    def part_index(self) -> PartIndex:
        return PartIndex(self.parts.values())

    @cached_property
    def _builtin_and_own_chips(self) -> tuple[list[Chip], list[Chip]]:
        builtin = builtin_catalog().chips
        return [self.chips[id] for id in builtin if id in self.chips], [
            chip for id, chip in self.chips.items() if id not in builtin
        ]

    @cached_property
    def lowest_rates(self) -> dict[str, Rate]:
        """Returns the card's rates without those that another region or instance undercuts, which may be thousands."""
        dearest_first = sorted(self.rates.items(), key=lambda pair: pair[1].per_gpu_hour)[::-1]
        lowest = {(rate.chip, rate.term, rate.kind, rate.currency, rate.provider): key for key, rate in dearest_first}
        kept = set(lowest.values())
        return {key: rate for key, rate in self.rates.items() if key in kept}

    @cached_property
    def chips_by_model(self) -> ChipsByModel:
        return ChipsByModel(self.chips.values())

    @cached_property
    def _chips_by_any_name(self) -> dict[str, Chip]:
        return {
            _letters_and_digits(name): chip
            for chip in self.chips.values()
            for name in (*chip.aliases.split("|"), chip.name, chip.id)
            if _letters_and_digits(name)
        }


class _RowsById(Mapping[str, Equipment]):
    """A file of data/ that is read when first used, since only a host needs it."""

    def __init__(self, file_name: str, row_type: type[Equipment]) -> None:
        self._file_name = file_name
        self._row_type: type[Equipment] = row_type
        self._read: dict[str, dict[str, Equipment]] = {}

    @property
    def _rows(self) -> dict[str, Equipment]:
        # Rows are compared by identity, so two threads that both read the file must keep the same copy.
        return self._read.get("rows") or self._read.setdefault(
            "rows", {row.id: row for row in read_table(self._file_name, self._row_type)}
        )

    def __getitem__(self, id: str) -> Equipment:
        return self._rows[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def values(self) -> ValuesView[Equipment]:
        return self._rows.values()


@cache
def builtin_catalog() -> Catalog:
    chips = read_table("chips.csv", Chip)
    return Catalog(
        as_of=max(chip.as_of for chip in chips if chip.as_of),
        chips={chip.id: chip for chip in chips},
        terms={term.name: term for term in USUAL_TERMS},
        models=builtin_models(),
        servers=_RowsById("servers.csv", Server),
        parts=_RowsById("parts.csv", Part),
        software=_RowsById("software.csv", Software),
        prices={},
        rates={},
        letterhead=Letterhead(),
    )


@cache
def _reference_prices() -> tuple[ReferencePrice, ...]:
    return read_table("server_prices.csv", ReferencePrice)


def _named(name: str, rows: Iterable[Named]) -> Named | None:
    wanted = _letters_and_digits(name)
    return next(
        (row for row in rows if wanted and wanted in (_letters_and_digits(row.id), _letters_and_digits(row.name))), None
    )


def _letters_and_digits(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
