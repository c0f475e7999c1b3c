"""Which entry of the built-in list a deal's API prices are."""

from nodehour.catalog.api_prices import ListedApi, listed_apis
from nodehour.cost.prices import Prices


def api_picked(prices: Prices) -> ListedApi | None:
    """Returns the entry that was picked, unless a price has been changed since or a bill per month wins over it."""
    inputs = prices.inputs
    listed = listed_apis().get(inputs.api_name) if inputs.api_name and not inputs.api_per_month else None
    is_as_listed = listed and all(
        getattr(inputs, f"api_per_million_{way}") == prices.from_usd(usd) for way, usd in listed.by_way.items()
    )
    return listed if is_as_listed else None
