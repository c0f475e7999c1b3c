"""What machines cost to run for a month. Buying and the total cost of ownership both take it from here."""

from typing import NamedTuple

from nodehour.cost.prices import Prices
from nodehour.host.estate import Estate
from nodehour.result.summary import Basis
from nodehour.text.rounding import round_up
from nodehour.text.units import HOURS_PER_MONTH

LENOVO = "Lenovo's TCO paper"
PLANNING = "A model-labelled planning default"
_TRAINING_DRAW, _SERVING_DRAW = 0.75, 0.55
_SERVERS_PER_HALF_PERSON = 8
_EURO_PER_KWH = 0.19


class Input(NamedTuple):
    """An input as it is used. Its value is None where it is a default in dollars that cannot be converted."""

    value: float | None
    basis: Basis = "default"
    source: str = ""


_IN_DOLLARS = {
    "per_kwh": Input(0.13, source=f"{PLANNING}, within the EIA's US commercial and industrial prices of April 2025"),
    "per_kw_month": Input(220, source=f"{PLANNING}, near CBRE's world average for early 2025, read second-hand"),
    "administrator_per_year": Input(130_000, source=f"{PLANNING}: a US median wage of 2024, with the employer's costs"),
}
_SHARES = {
    "network_share": Input(0.1, source=f"{PLANNING}; a third party's costing of 128 servers gives 11%"),
    "storage_share": Input(0.05, source=f"{PLANNING}; no published figure was found"),
}


def price_in_use(prices: Prices, name: str) -> Input:
    """Returns an input of `pricing` that does not depend on the machines: as stated, or else its default."""
    inputs = prices.inputs
    if inputs.stated(name):
        return Input(getattr(inputs, name), "stated")
    # Space is paid for by the kW, unless a rent per rack is stated in its place.
    if name == "rack_per_month" or (name == "per_kw_month" and inputs.stated("rack_per_month")):
        return Input(0)
    if name in _SHARES:
        return _SHARES[name]
    if name in ("life_years", "maintenance"):
        return Input(getattr(inputs, name), source=LENOVO)
    if name == "per_kwh" and prices.currency == "EUR":
        return Input(_EURO_PER_KWH, source=f"{PLANNING}: the EU's non-household price of 2025, read second-hand")
    dollars = _IN_DOLLARS[name]
    converted = ", converted from USD at your rate" * (prices.currency != "USD")
    return Input(prices.from_usd(dollars.value), source=dollars.source + converted)


def lacking_prices(prices: Prices) -> list[str]:
    """Returns the inputs of running costs that have only a default in dollars, in a deal with no rate for those."""
    has_staff = prices.inputs.adoption_by_year and prices.inputs.administrators != 0
    names = ("per_kwh", "per_kw_month", *["administrator_per_year"] * bool(has_staff))
    return [name for name in names if price_in_use(prices, name).value is None]


def power_draw(prices: Prices, estate: Estate) -> Input:
    """Returns the mean power as a share of the most."""
    if stated := prices.inputs.power_draw:
        return Input(stated, "stated")
    training = sum(group.gpus_fitted for group in estate.groups if not group.main_pool.period.is_ongoing)
    draw = _SERVING_DRAW + (_TRAINING_DRAW - _SERVING_DRAW) * training / estate.gpus_fitted
    return Input(draw, source=f"{PLANNING}: 75% for training, where 76% was measured, and 55% for serving")


def administrators(prices: Prices, estate: Estate) -> Input:
    if (stated := prices.inputs.administrators) is not None:
        return Input(stated, "stated")
    halves = round_up(estate.machines / _SERVERS_PER_HALF_PERSON)
    return Input(halves / 2, source=f"{PLANNING}: half a person for every {_SERVERS_PER_HALF_PERSON} machines or fewer")


class Running(NamedTuple):
    """The figures behind a month's support, power and space."""

    maintenance: float
    kw: float
    draw: float
    pue: float
    per_kwh: float
    racks: int
    rack_rent: float
    per_kw: float

    def support(self, price: float) -> float:
        return price * self.maintenance / 12

    @property
    def power(self) -> float:
        return self.kw * self.draw * self.pue * HOURS_PER_MONTH * self.per_kwh

    @property
    def space(self) -> float:
        return self.racks * self.rack_rent + self.kw * self.per_kw


def running_of(estate: Estate, prices: Prices) -> Running | None:
    """Returns the figures, or None where the machines' power is not known or a price is lacking."""
    footprint = estate.footprint
    if footprint is None or lacking_prices(prices):
        return None
    per_kwh, rack_rent, per_kw = (
        price_in_use(prices, name).value or 0 for name in ("per_kwh", "rack_per_month", "per_kw_month")
    )
    draw, maintenance = power_draw(prices, estate).value or 1, prices.inputs.maintenance
    return Running(maintenance, footprint.kw, draw, estate.host.pue, per_kwh, footprint.racks, rack_rent, per_kw)
