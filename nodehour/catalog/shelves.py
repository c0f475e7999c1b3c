"""The catalogue's parts, sorted once by where they fit, so that trying a server takes no pass over them all."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from nodehour.catalog.equipment import Part, Server
from nodehour.scenario.equipment import split_names

_ANY_SERVER = ""


@dataclass
class _Shelf:
    """Parts of one kind that fit the same servers."""

    parts: list[Part] = field(default_factory=list)
    # By size and vendor, and under None among all vendors. No other part of that size can be preferred.
    best: dict[float, dict[str | None, Part]] = field(default_factory=dict)

    def add(self, part: Part) -> None:
        self.parts.append(part)
        if part.size:
            by_vendor = self.best.setdefault(part.size, {})
            for vendor in {None, part.vendor}:
                by_vendor[vendor] = min(by_vendor.get(vendor, part), part, key=_rank)


class Shelves:
    def __init__(self, parts: Iterable[Part]) -> None:
        self._by_kind_and_fit: defaultdict[tuple[str, str], _Shelf] = defaultdict(_Shelf)
        for part in parts:
            for fit in split_names(part.fits.lower()) if part.fits else [_ANY_SERVER]:
                self._by_kind_and_fit[part.kind, fit].add(part)

    def sizes(self, kind: str, server: Server) -> list[float]:
        """Smallest first."""
        return sorted({size for shelf in self._shelves(kind, server) for size in shelf.best})

    def of_size(self, kind: str, size: float, server: Server) -> Part | None:
        sized = [shelf.best[size] for shelf in self._shelves(kind, server) if size in shelf.best]
        return preferred((each[vendor] for each in sized for vendor in (None, server.vendor) if vendor in each), server)

    def at_least(self, kind: str, size: float, server: Server) -> Part | None:
        """The smallest that will do."""
        return next((self.of_size(kind, each, server) for each in self.sizes(kind, server) if each >= size), None)

    def of_kind(self, kind: str, server: Server) -> list[Part]:
        return [part for shelf in self._shelves(kind, server) for part in shelf.parts]

    def _shelves(self, kind: str, server: Server) -> list[_Shelf]:
        """What a part says that it fits is a guide, not a support matrix."""
        found = (self._by_kind_and_fit.get((kind, fit)) for fit in (_ANY_SERVER, *server.known_as))
        return [shelf for shelf in found if shelf]


def preferred(parts: Iterable[Part], server: Server) -> Part | None:
    """The user's own, then the server vendor's, then one with a part number."""
    return min(parts, key=lambda part: _rank(part, server.vendor), default=None)


def _rank(part: Part, vendor: str | None = None) -> tuple[bool, bool, bool, str]:
    return not part.own, not vendor or part.vendor != vendor, part.code_kind != "pn", part.id
