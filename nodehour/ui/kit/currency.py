"""The deal's one currency, which a file may state under `pricing`, under `host` or under both."""

from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft

_PATHS = ("pricing.currency", "host.currency")


def currency_box(usual_path: str) -> None:
    draft = current_draft()
    path, *others = [each for each in _PATHS if draft.is_stated(each)] or [usual_path]
    widgets.box(path, edit=lambda code: draft.edit(path, code, dict.fromkeys(others)), placeholder="USD · not stated")
