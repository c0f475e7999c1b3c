"""What `nodehour import` prints for each kind of file: a value for JSON, and notes on what was passed over."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.catalog.columns import unread_note
from nodehour.catalog.grid import Choices
from nodehour.catalog.own_files import MAX_RATE_CARD_BYTES, read_rows
from nodehour.catalog.table import MAX_BYTES
from nodehour.errors import InputError
from nodehour.evidence.benchmarks import MAX_BENCHMARK_BYTES, read_benchmarks, survey_benchmarks
from nodehour.imports.api_prices import MAX_API_PRICE_BYTES, read_api_prices
from nodehour.imports.request_log import MAX_LOG_BYTES, read_request_log
from nodehour.imports.uses.reader import read_uses

_Printed = tuple[Any, Sequence[str]]
_OF_A_LOG = (
    "requests",
    "prompt_tokens",
    "output_tokens",
    "longest_context_tokens",
    "mean_requests_per_s",
    "peak_requests_per_s",
)


class Importer(NamedTuple):
    read: Callable[[bytes, str, Choices, Catalog], _Printed]
    most_bytes: int


def _benchmark(content: bytes, name: str, choices: Choices, catalog: Catalog) -> _Printed:
    runs, survey = read_benchmarks(content, name, choices), survey_benchmarks(content, name, choices)
    if survey is None:
        _check_no_choices(name, choices)
    cautions = [f"run {number}: {caution}" for number, run in enumerate(runs, 1) for caution in run.cautions]
    return [dict(run.known) for run in runs], [*unread_note(name, survey.columns if survey else ()), *cautions]


def _rates(content: bytes, name: str, choices: Choices, catalog: Catalog) -> _Printed:
    card = read_rows(catalog, "rates", content, name, choices)
    return [rate.model_dump(mode="json", exclude_none=True) for rate in card.rows], [*card.unread, *card.notes]


def _api_prices(content: bytes, name: str, choices: Choices, catalog: Catalog) -> _Printed:
    _check_no_choices(name, choices)
    prices, notes = read_api_prices(content, name)
    return [price._asdict() for price in prices], notes


def _requests(content: bytes, name: str, choices: Choices, catalog: Catalog) -> _Printed:
    log, notes, unread = read_request_log(content, name, choices)
    return {figure: getattr(log, figure) for figure in _OF_A_LOG}, [*unread, *notes]


def _uses(content: bytes, name: str, choices: Choices, catalog: Catalog) -> _Printed:
    table = read_uses(content, name, choices, catalog)
    stated: dict[str, Any] = {"serving": table.workloads()} | ({"encoding": table.encoding} if table.encoding else {})
    return stated, [*unread_note(name, table.columns), *table.notes]


def _check_no_choices(name: str, choices: Choices) -> None:
    if choices.sheet is not None or choices.columns:
        raise InputError(name, "it is not a table, so it has no sheet or column to choose")


IMPORTERS: Mapping[str, Importer] = {
    "benchmark": Importer(_benchmark, MAX_BENCHMARK_BYTES),
    "rates": Importer(_rates, MAX_RATE_CARD_BYTES),
    "api-prices": Importer(_api_prices, MAX_API_PRICE_BYTES),
    "requests": Importer(_requests, MAX_LOG_BYTES),
    "uses": Importer(_uses, MAX_BYTES),
}
