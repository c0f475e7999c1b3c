import pytest

from nodehour.ui.shell import browser_storage


@pytest.fixture(autouse=True)
def storage(monkeypatch):
    """AppTest has no browser, so a dictionary stands in for its storage."""
    entries = {}

    def ask(request, address=None):
        if request.clear:
            entries.clear()
        entries.update(request.write)
        return browser_storage.Reply({key: entries[key] for key in request.read if key in entries}, {})

    monkeypatch.setattr(browser_storage, "ask", ask)
    return entries
