"""Servers, parts and software, each with where its figures were read."""

from datetime import date
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from nodehour.scenario.equipment import CustomPart, CustomServer, Orderable, split_names
from nodehour.text.units import GB, GIB


class Listed(Orderable):
    """A product of the catalogue. `source_url` was read, and `link` is the vendor's page, to confirm it on."""

    own: bool = False  # from the user's files or scenario
    as_of: date | None = None
    source_url: str = ""
    note: str = ""

    @property
    def full_name(self) -> str:
        named = not self.vendor or self.name.lower().startswith(self.vendor.lower())
        return self.name if named else f"{self.vendor} {self.name}"

    @property
    def source(self) -> str:
        if self.own:
            return "Your own catalogue"
        if self.source_url:
            return self.source_url
        origin = "A copy of the vendor's document" if self.verified else "Second-hand"
        return f"{origin}; confirm here: {self.link}" if self.link else origin


class Server(CustomServer, Listed):
    @cached_property
    def known_as(self) -> frozenset[str]:
        return frozenset(name.lower() for name in (self.id, self.vendor or self.id, *split_names(self.tags)))


class Part(CustomPart, Listed):
    """A part that the catalogue holds. `PartIndex` finds those that go in a server."""


class Software(Listed):
    """A program. Its CPUs, RAM and storage are for each GPU machine, or for each of its own `min_nodes`."""

    kind: Literal["licence", "reservation", "management", "external"]
    family: str = ""  # editions of one product, of which a deal takes one
    depends_on: str = ""
    metric: Literal["gpu", "core_pair", "socket_pair", "machine", "included", "unknown"] | None = None
    included_with: str = ""  # chips and servers that come with this licence
    chip_vendor: str = ""
    min_nodes: int = 1
    max_nodes: int | None = None
    logical_cpus: float = 0
    ram_gb: float = 0
    gib: bool = False  # the vendor gives RAM in GiB
    storage_gb: float = 0
    data_disks: int = 0
    unpublished: bool = False  # it takes CPUs and RAM, but its vendor does not say how much
    physical: bool = False  # its nodes are servers, not VMs
    condition: str = ""

    @property
    def decimal_ram_gb(self) -> float:
        return self.ram_gb * (GIB / GB if self.gib else 1)


class ReferencePrice(BaseModel, frozen=True, defer_build=True):
    """A dated public price of a whole server. Bases differ, so these are shown and never added up."""

    server: str
    chip: str
    gpus: int
    usd: float
    support_years: int = 0  # that it holds
    basis: str
    as_of: date
    source: str
