"""The catalogue's parts, sorted once by where they fit, so that trying a server takes no pass over them all."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from nodehour.catalog.equipment import Part, Server
from nodehour.scenario.equipment import split_names

_ANY_SERVER = ""


@dataclass
class _PartGroup:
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


class PartIndex:
    def __init__(self, parts: Iterable[Part]) -> None:
        self._by_kind_and_fit: defaultdict[tuple[str, str], _PartGroup] = defaultdict(_PartGroup)
        for part in parts:
            for fit in split_names(part.fits.lower()) if part.fits else [_ANY_SERVER]:
                self._by_kind_and_fit[part.kind, fit].add(part)

    def sizes(self, kind: str, server: Server) -> list[float]:
        """Returns the sizes of this kind of part that fit the server, smallest first."""
        return sorted({size for group in self._groups(kind, server) for size in group.best})

    def of_size(self, kind: str, size: float, server: Server) -> Part | None:
        sized = [group.best[size] for group in self._groups(kind, server) if size in group.best]
        return preferred((each[vendor] for each in sized for vendor in (None, server.vendor) if vendor in each), server)

    def at_least(self, kind: str, size: float, server: Server) -> Part | None:
        """Returns the smallest part of this size or more that fits the server."""
        return next((self.of_size(kind, each, server) for each in self.sizes(kind, server) if each >= size), None)

    def of_kind(self, kind: str, server: Server) -> list[Part]:
        return [part for group in self._groups(kind, server) for part in group.parts]

    def _groups(self, kind: str, server: Server) -> list[_PartGroup]:
        """Returns the groups that fit the server. What a part says that it fits is a guide, not a support matrix."""
        found = (self._by_kind_and_fit.get((kind, fit)) for fit in (_ANY_SERVER, *server.known_as))
        return [group for group in found if group]


def preferred(parts: Iterable[Part], server: Server) -> Part | None:
    """Returns the user's own part, or else the server vendor's, or else one with a part number."""
    return min(parts, key=lambda part: _rank(part, server.vendor), default=None)


def _rank(part: Part, vendor: str | None = None) -> tuple[bool, bool, bool, str]:
    return not part.own, not vendor or part.vendor != vendor, part.code_kind != "pn", part.id
