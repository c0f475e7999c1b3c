"""Printing money. A currency is only a label here."""

import re

from nodehour.text import units

_CODE = re.compile("[A-Z]{3}")


def is_currency(unit: str) -> bool:
    return bool(_CODE.fullmatch(unit))


def money(amount: float, currency: str) -> str:
    """Returns an amount as USD 57,600, USD 2.50 or USD 0.0123. A rate keeps up to four decimals."""
    if amount >= 1e12 or 0 < amount < 0.01:
        return f"{currency} {units.figure(amount, 3)}"
    if amount >= 1_000 or (amount >= 100 and amount % 1 == 0) or not amount:
        return f"{currency} {amount:,.0f}"
    whole, _, fraction = f"{amount:.4f}".partition(".")
    return f"{currency} {whole}.{fraction.rstrip('0'):0<2}"


def worked_money(amount: float, currency: str) -> str:
    """Returns an amount in whole units from 1,000 up, and to three digits below that."""
    return money(amount if amount >= 1_000 else units.significant(amount, 3), currency)


def short_money(amount: float, currency: str) -> str:
    """Returns an amount short enough for a headline figure or a chart's label: USD 26.4M."""
    if amount >= 1e6:
        return f"{currency} {units.compact(amount)}"
    return worked_money(amount, currency)
