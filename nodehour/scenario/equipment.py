"""Servers, parts and prices that a user defines: in a scenario, or as the columns of a reseller's files."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, model_validator

from nodehour.errors import InputError, quoted
from nodehour.scenario.fields import ANY_CASE, Count, Inputs, Quantity, Share, Switch, Text, field
from nodehour.scenario.quote import MAX_PRICE, Currency, UnitPrice

CODE_KINDS = {"pn": "P/N", "cto": "CTO base", "feature": "feature code", "model": "model"}
PartKind = Literal[
    "gpu", "gpu_board", "gpu_bridge", "cpu", "dimm", "drive", "nic", "fabric_nic", "fabric_switch", "ethernet_switch",
    "switch_optic", "node_optic", "twin_node_optic", "fibre", "twin_copper", "ethernet_cable", "other",
]  # fmt: skip
_MAX_GPUS = 1_024
_LINK = re.compile(r"https://[a-z0-9.-]+(:\d+)?([/?#][!#-;=?-~]{0,500})?", re.IGNORECASE | re.ASCII)


def _link(given: str) -> str:
    if not _LINK.fullmatch(given):
        raise ValueError("that is not an address that starts with https://")
    return given


def _code_kind(given: object) -> object:
    """Returns the kind's id, whether it was given as that or as the bill prints it, such as "P/N"."""
    by_label = {label.lower(): kind for kind, label in CODE_KINDS.items()}
    return by_label.get(given.strip().lower(), given.strip().lower()) if isinstance(given, str) else given


Link = Annotated[str, AfterValidator(_link)]  # printed for a reader to click; Nodehour never opens it


def split_names(names: str | None) -> list[str]:
    return [name.strip() for name in re.split("[|,;]", names or "") if name.strip()]


@lru_cache(maxsize=1_024)  # every sizing of a host asks every server
def _gpus_by_chip(chips: str, max_gpus: int) -> Mapping[str, int]:
    entries = (re.fullmatch(r"(.*?)(?:\s*:\s*(\d{1,9}))?", entry) for entry in split_names(chips))
    return {entry[1]: int(entry[2] or max_gpus) for entry in entries if entry}


class Product(Inputs):
    id: Text = field(..., "Id", "What scenarios and price lists call it.")
    name: Text = field(..., "Name", "What pages and exports call it.")
    code: Text | None = field(None, "Code", "The code to order by.")


class Orderable(Product):
    vendor: Text | None = field(None, "Vendor", "Who sells it.")
    code_kind: Annotated[Literal["pn", "cto", "feature", "model"], BeforeValidator(_code_kind)] = field(
        "pn", "Kind of code", "A part number, a configure-to-order base, a feature code or a model.", choices=CODE_KINDS
    )
    feature_code: Text | None = field(None, "Feature code", "Where it has one beside its code.")
    verified: Switch = field(False, "Verified", "The code was read in the vendor's own document.")
    link: Link | None = field(None, "Link", "An https address where the code can be confirmed.")


class DescribedServer(Product):
    """These are the fields that the page asks about a server. Limits are for one machine; a blank is not known."""

    chips: Text = field(..., "Chips it takes", "Separated by |. Write l4:10 where a chip has a limit of its own.")
    max_gpus: Count = field(..., "Most GPUs", "How many GPUs one machine holds.", unit="GPUs", limits=(1, _MAX_GPUS))
    sockets: Count | None = field(None, "Sockets", "CPU sockets.", limits=(1, 64))
    cores_per_socket: Count | None = field(None, "Most cores per socket", "Physical cores.", limits=(1, 4_096))
    dimm_slots: Count | None = field(None, "DIMM slots", "Over all sockets.", limits=(1, 1_024))
    ram_max_gb: Quantity | None = field(
        None, "Most RAM", "In binary GB, as DIMMs are sold.", unit="GB", limits=(1, 1e6)
    )
    nvme_bays: Count | None = field(None, "Drive bays", "Bays for NVMe drives.", limits=(1, 1_024))
    rack_units: Count | None = field(None, "Height", "The space it takes in a rack.", unit="U", limits=(1, 100))
    power_kw: Quantity | None = field(None, "Most power", "Estimated, if left empty.", unit="kW", limits=(0.01, 2_000))
    weight_kg: Quantity | None = field(None, "Weight", "Fully fitted.", unit="kg", limits=(0.1, 10_000))

    @property
    def gpus_by_chip(self) -> Mapping[str, int]:
        return _gpus_by_chip(self.chips, self.max_gpus)

    @model_validator(mode="after")
    def _takes_a_chip(self) -> Self:
        if not self.gpus_by_chip or not all(1 <= most <= _MAX_GPUS for most in self.gpus_by_chip.values()):
            accepted = f"chips such as l40s|l4:10, with 1 to {_MAX_GPUS:,} of each"
            raise InputError("chips", f"got {quoted(self.chips)}; accepted: {accepted}")
        return self


class CustomServer(DescribedServer, Orderable):
    build: Annotated[Literal["cards", "board", "fixed"], ANY_CASE] | None = field(
        None,
        "Build",
        "What comes inside it. If left empty, a board for chips that link eight or more GPUs, and cards otherwise.",
        choices={"cards": "GPUs are ordered as cards", "board": "A GPU board is inside", "fixed": "All is inside"},
    )
    machines_per_system: Count = field(
        1,
        "Machines per system",
        "Such as a rack's trays. Height, power and weight are the system's.",
        limits=(1, 1_024),
    )
    cpu: Text | None = field(None, "CPU", "The model or the family.")
    tags: Text | None = field(None, "Tags", "Names by which parts say that they fit it, separated by |.")
    ram_shipped_gb: Quantity | None = field(None, "RAM shipped", "In a fixed build.", unit="GB", limits=(1, 1e6))
    storage_shipped_tb: Quantity | None = field(
        None, "Drives shipped", "In a fixed build.", unit="TB", limits=(0.01, 1e5)
    )
    fabric_ports: Count | None = field(None, "Fabric ports", "Ports for the compute fabric.", limits=(1, _MAX_GPUS))
    fabric_gbps: Quantity | None = field(None, "Fabric speed", "Of one port.", unit="Gb/s", limits=(1, 10_000))
    fabric_included: Switch = field(False, "Fabric adapters inside", "They need not be ordered.")
    twin_port_optics: Switch = field(False, "Twin-port optics", "One module serves two fabric ports, as on a DGX.")
    liquid_cooled: Switch = field(False, "Liquid-cooled", "It cannot run on air alone.")
    withdrawn: Switch = field(False, "Withdrawn", "It is no longer sold, so others are suggested first.")


class CustomPart(Orderable):
    kind: Annotated[PartKind, ANY_CASE] = field(
        ..., "Kind", "The job it does in the bill.", choices={kind: kind for kind in get_args(PartKind)}
    )
    size: Quantity | None = field(
        None,
        "Size",
        "Cores for a CPU, GB for a DIMM, TB for a drive, pieces for a bridge, else Gb/s per port.",
        limits=(0.01, 1e5),
    )
    chip: Text | None = field(None, "Chip", "For a GPU, a board or a bridge.")
    fits: Text | None = field(None, "Fits", "Servers' ids, vendors or tags, separated by |. Any server, if empty.")
    ports: Count | None = field(None, "Ports", "Of a switch or an adapter.", limits=(1, 4_096))
    rack_units: Count | None = field(None, "Height", "Of a switch.", unit="U", limits=(1, 100))
    power_w: Quantity | None = field(None, "Power", "Of a switch.", unit="W", limits=(0.1, 1e6))
    weight_kg: Quantity | None = field(None, "Weight", "Of a switch.", unit="kg", limits=(0.001, 10_000))

    @model_validator(mode="after")
    def _can_be_chosen(self) -> Self:
        needed = "chip" if self.kind.startswith("gpu") else "size"
        if self.kind != "other" and getattr(self, needed) is None:
            raise InputError(needed, f"missing; a part of kind {self.kind} is chosen by it")
        if self.kind == "cpu" and (self.size or 0) % 1:
            raise InputError("size", f"got {self.size}; accepted: a whole number of cores")
        if self.kind.endswith("_switch") and (self.ports or 0) < 8:
            raise InputError("ports", f"got {self.ports or 'none'}; accepted: 8 or more, for a switch")
        return self


class Price(Inputs):
    item: Text = field(..., "Item", "The id or code of a server, part or licence; a chip's id for a card with no code.")
    chip: Text | None = field(None, "Chip", "Where a server's price depends on its GPUs.")
    unit_price: UnitPrice = field(..., "Unit price", "Before any discount.", limits=(0, MAX_PRICE))
    discount: Share | None = field(None, "Discount", "Off the unit price.", limits=(0, 1))
    currency: Currency = field("USD", "Currency", "It counts only in deals of this currency.")

    @property
    def key(self) -> str:
        return price_key(self.item, self.chip, self.currency)


def price_key(item: str, chip: str | None, currency: str) -> str:
    return " ".join(filter(None, (item, chip, currency))).lower()
