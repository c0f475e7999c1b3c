"""The deal's one currency, which a file may state under `pricing`, under `host` or under both."""

from nodehour.ui import widgets
from nodehour.ui.session import current_deal

_PATHS = ("pricing.currency", "host.currency")


def currency_box(usual_path: str) -> None:
    deal = current_deal()
    path, *others = [each for each in _PATHS if deal.is_stated(each)] or [usual_path]
    widgets.box(path, edit=lambda code: deal.edit(path, code, dict.fromkeys(others)), placeholder="USD · not stated")
