"""What a user adds to the bill of materials, and what a proposal says about itself."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, model_validator

from nodehour.errors import InputError
from nodehour.scenario.fields import ANY_CASE, Count, Day, Inputs, Money, Share, Text, field
from nodehour.text.units import without_unit

MAX_PRICE = 1e10
MAX_SPEND = 1e15
VALID_DAYS = 30


def _ungrouped(given: object) -> object:
    """Returns "1,500" without its comma. No part is priced to a tenth of a cent, so it cannot mean 1.5."""
    return without_unit(given.strip(), "") if isinstance(given, str) else given


def _currency(given: str) -> str:
    if not re.fullmatch("[A-Za-z]{3}", given):
        raise ValueError("that is not a three-letter code such as USD")
    return given.upper()


UnitPrice = Annotated[Money, BeforeValidator(_ungrouped)]
Currency = Annotated[Text, AfterValidator(_currency)]
# The fields that hold an amount in the deal's currency, with none of their own.
Amount = Literal[
    "unit_price",
    "budget",
    "api_per_month",
    "api_per_million_in",
    "api_per_million_cached",
    "api_per_million_out",
    "per_kwh",
    "rack_per_month",
    "per_kw_month",
    "administrator_per_year",
    "per_usd",
    "sell_per_million_in",
    "sell_per_million_cached",
    "sell_per_million_out",
]
AMOUNTS: tuple[str, ...] = get_args(Amount)


class KeptPrice(Inputs):
    """A price that was stated while the deal had another currency. Sizing does not read it."""

    name: Amount = field(..., "Field", "The field that it was stated in.", choices={name: name for name in AMOUNTS})
    amount: Money = field(..., "Amount", "As it was stated.", limits=(0, MAX_SPEND))
    currency: Currency = field(..., "Currency", "It counts again when the deal returns to this currency.")


class _Priced(Inputs):
    code: Text | None = field(None, "Code", "The code to order by.")
    unit_price: UnitPrice | None = field(None, "Unit price", "Before any discount.", limits=(0, MAX_PRICE))
    discount: Share | None = field(None, "Discount", "Off this row's unit price.", limits=(0, 1))
    other_currencies: tuple[KeptPrice, ...] = field((), "In other currencies", "The row's earlier prices.", most=100)


class Override(_Priced):
    """A row's id names its part, so a price never moves to another part when the deal is resized."""

    row: Text = field(..., "Row", "The id of a row of the bill.")
    description: Text | None = field(None, "Description", "In place of the row's own.")
    quantity: Count | None = field(None, "Quantity", "In place of the sized quantity.", limits=(0, 1e9))


class ExtraRow(_Priced):
    description: Text = field(..., "Description", "What is to be ordered.")
    quantity: Count = field(1, "Quantity", "For the deal, or for each machine, GPU or rack.", limits=(0, 1e9))
    per: Annotated[Literal["deal", "machine", "gpu", "rack"], ANY_CASE] = field(
        "deal",
        "For each",
        "What the quantity grows with when the deal is resized.",
        choices={"deal": "Deal", "machine": "Machine", "gpu": "GPU", "rack": "Rack"},
    )


class Proposal(Inputs):
    reseller: Text | None = field(None, "Your company", "The name that the proposal is sent in.")
    reference: Text | None = field(None, "Reference", "Your own number for this proposal.")
    date: Day | None = field(None, "Date", "The day on which it is made, if left empty.")
    valid_until: Day | None = field(None, "Valid until", f"{VALID_DAYS} days after its date, if left empty.")

    @model_validator(mode="after")
    def _lasts(self) -> Self:
        if self.date and self.valid_until and self.valid_until < self.date:
            raise InputError("valid_until", f"got {self.valid_until}; accepted: its date, {self.date}, or later")
        return self
