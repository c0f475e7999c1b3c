"""What GPUs cost to rent or to own, and what the buyer can spend or spends now."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from nodehour.errors import InputError, quoted
from nodehour.scenario.fields import ANY_CASE, Count, Day, Inputs, Money, Quantity, Share, Switch, Text, field
from nodehour.scenario.owning import OwningInputs
from nodehour.scenario.quote import MAX_PRICE, MAX_SPEND, Currency, KeptPrice, UnitPrice
from nodehour.text.numerals import split_currency

SELLING_PRICES = ("sell_per_million_in", "sell_per_million_cached", "sell_per_million_out")
_WORDS = ("chip", "server", "term", "provider", "region", "instance", "source", "api_name")


def _one_word(given: Any) -> Any:
    return "_".join(given.lower().replace("-", " ").split()) if isinstance(given, str) else given


RateKind = Annotated[Literal["reserved", "on_demand", "spot"], BeforeValidator(_one_word)]
BudgetFor = Literal["buying", "renting", "training"]
RATE_KINDS = {"reserved": "reserved", "on_demand": "on-demand", "spot": "spot"}


class Rate(Inputs):
    """A price for one GPU for one hour. A public one is copied in, so a later list never changes a saved deal."""

    chip: Text = field(..., "Chip", "The chip that the price is for.")
    per_gpu_hour: Money = field(..., "Price per GPU-hour", "For one GPU for one hour.", limits=(0.0001, MAX_PRICE))
    term: Text | None = field(None, "Term", "The shortest term that earns it, such as 3m or 1y. Any, if left empty.")
    kind: RateKind = field("reserved", "Kind", "How the GPUs are sold at this price.", choices=RATE_KINDS)
    currency: Currency | None = field(None, "Currency", "It counts only in deals of this currency. Any, if left empty.")
    provider: Text | None = field(None, "Provider", "Who asks this price.")
    region: Text | None = field(None, "Region", "Where the price holds.")
    instance: Text | None = field(None, "Instance", "The instance whose price it was worked out from.")
    as_of: Day | None = field(None, "Date", "The day on which the price was seen.")


class Purchase(Inputs):
    chip: Text = field(..., "Chip", "The chip that the price is for.")
    per_gpu: Money = field(
        ..., "Purchase price per GPU", "With its share of the server and the network.", limits=(1, MAX_PRICE)
    )
    currency: Currency | None = field(None, "Currency", "It counts only in deals of this currency. Any, if left empty.")
    source: Text | None = field(None, "Source", "Where and when the price was seen.")
    is_server_only: Switch = field(False, "Without the network", "The price is a share of the server alone.")
    support_years: Count = field(0, "Support included", "The first years, which the price holds.", limits=(0, 30))


class ServerPrice(Inputs):
    """A whole server's price, from which the table of what a budget buys is made. Sizing does not read it."""

    server: Text = field(..., "Server", "The id of a server.")
    chip: Text = field(..., "Chip", "The id of the chip that fills it.")
    price: UnitPrice = field(..., "Server price", "With its GPUs, CPUs, memory and drives.", limits=(100, MAX_PRICE))
    currency: Currency | None = field(None, "Currency", "It counts only in deals of this currency. Any, if left empty.")


class Pricing(OwningInputs):
    currency: Currency = field("USD", "Currency", "Three letters, such as EUR. Each price keeps its own currency.")
    rates: tuple[Rate, ...] = field((), "Rates", "The deal's own rates, by chip and term.", most=500)
    card_rates: tuple[Rate, ...] = field(
        (), "Rates from your card", "Those that the deal was saved with. The card loaded now comes first.", most=500
    )
    keep_card_rates: Switch = field(False, "Keep the rates as sent", "The saved rates come before the card loaded now.")
    budget: Money | None = field(
        None,
        "Budget",
        "The most that the whole deal may cost: its purchase, or its rent for the term (a year, with no term).",
        limits=(1, MAX_SPEND),
    )
    budget_for: Annotated[BudgetFor, ANY_CASE] | None = field(
        None,
        "The budget is for",
        "If not stated, it must cover each way to pay that has a price.",
        choices={"buying": "Buying", "renting": "Renting", "training": "Training's rent"},
    )
    limit_kw: Quantity | None = field(
        None,
        "Power limit",
        "The most that all the deal's machines and switches may draw, before cooling.",
        unit="kW",
        limits=(0.1, 1e7),
    )
    api_per_month: Money | None = field(
        None, "API bill per month", "What the same traffic costs through an API today.", limits=(0.01, MAX_SPEND)
    )
    api_per_million_in: Money | None = field(
        None, "API, per million in", "The API's price for a million prompt tokens.", limits=(0, MAX_PRICE)
    )
    api_per_million_cached: Money | None = field(
        None,
        "API, per million cached",
        "Its price for a million prompt tokens that hit its cache. As for other prompt tokens if not stated.",
        limits=(0, MAX_PRICE),
    )
    api_per_million_out: Money | None = field(
        None, "API, per million out", "The API's price for a million output tokens.", limits=(0, MAX_PRICE)
    )
    api_name: Text | None = field(None, "API", "The entry of the built-in list that the API's prices were taken from.")
    sell_per_million_in: Money | None = field(
        None, "Sold per million in", "What you charge for a million prompt tokens.", limits=(0, MAX_PRICE)
    )
    sell_per_million_cached: Money | None = field(
        None,
        "Sold per million cached",
        "What you charge for a million prompt tokens that hit the cache. As for other prompt tokens if not stated.",
        limits=(0, MAX_PRICE),
    )
    sell_per_million_out: Money | None = field(
        None, "Sold per million out", "What you charge for a million output tokens.", limits=(0, MAX_PRICE)
    )
    purchases: tuple[Purchase, ...] = field((), "Purchase prices", "What it costs to buy each chip.", most=100)
    server_prices: tuple[ServerPrice, ...] = field((), "Server prices", "For what a budget buys.", most=200)
    life_years: Quantity = field(
        5, "Useful life", "The years over which bought machines are written off.", unit="years", limits=(0.1, 30)
    )
    maintenance: Share = field(0.12, "Maintenance", "Each year, as a share of the purchase price.", limits=(0, 1))
    per_kwh: Money | None = field(None, "Electricity per kWh", "The site's price for power.", limits=(0, MAX_PRICE))
    rack_per_month: Money = field(
        0, "Rack rent per month", "For one rack's floor space, in place of a price per kW.", limits=(0, MAX_PRICE)
    )
    other_currencies: tuple[KeptPrice, ...] = field((), "In other currencies", "The deal's earlier prices.", most=100)

    @property
    def pays_for_stated_gpus(self) -> bool:
        """Whether GPUs that a workload states are what the budget is spent on, and not the buyer's own."""
        return self.budget_for in ("buying", "renting")

    @property
    def has_api_prices(self) -> bool:
        return self.api_per_million_in is not None and self.api_per_million_out is not None


def check_signs(given: object, currency: str, path: str = "pricing") -> None:
    """A price that was typed as "€2.50" must not be counted as dollars."""
    if isinstance(given, Mapping):
        own = given.get("currency")
        for name, value in given.items():
            if name not in _WORDS:
                check_signs(value, own.strip().upper() if isinstance(own, str) else currency, f"{path}.{name}")
    elif isinstance(given, list | tuple):
        for place, value in enumerate(given):
            check_signs(value, currency, f"{path}.{place}")
    elif isinstance(given, str) and (signed := split_currency(given)[1]) and currency not in signed:
        raise InputError(path, f"got {quoted(given)} in a deal in {currency}; set the currency to {signed[0]} first")
