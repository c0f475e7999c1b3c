"""A chip's figures. Peaks are dense, and link speeds are one way."""

from datetime import date
from typing import Literal

from nodehour.scenario.custom import CustomChip
from nodehour.scenario.fields import field
from nodehour.text.units import GB, GIB

_GPUS_ON_A_BOARD = 8


class Chip(CustomChip):
    aliases: str = ""  # separated by |
    lead: bool = False
    vendor: str = ""
    architecture: str = ""
    fp8_tflops: float | None = None
    fp4_tflops: float | None = None
    link_kind: str = ""
    link_gb_s: float | None = None
    link_domain_gpus: int | None = None
    pcie_gen: int | None = None
    per_workstation: int | None = field(
        None, "Cards per workstation", "How many of these cards, which are bought singly, can share one.", unit="GPUs"
    )
    checked: Literal["vendor", "secondary", "user"] = "user"
    as_of: date | None = None
    source_url: str = ""
    visible_source_url: str = ""  # where `visible_gib` was read
    confirm_url: str = ""
    note: str = ""

    @property
    def gpus_per_node(self) -> int:
        return self.per_node or 1

    @property
    def gpus_per_machine(self) -> int:
        """Returns how many share a machine: those of a node, or the cards that a workstation has room for."""
        return self.per_workstation or self.gpus_per_node

    @property
    def comes_on_a_board(self) -> bool:
        """Returns whether these GPUs are bought by the whole machine, and not as cards."""
        return (self.link_domain_gpus or 0) >= _GPUS_ON_A_BOARD

    @property
    def visible_bytes(self) -> float:
        """Returns the memory that an engine really sees, or the label in decimal GB where that is not known."""
        return self.visible_gib * GIB if self.visible_gib else self.memory_gb * GB

    def unlikeness_to(self, other: "Chip") -> float:
        """Returns the factors by which two chips differ in memory and in peak, multiplied: 1 if they are alike."""
        memory, peak = self.memory_gb / other.memory_gb, (self.bf16_tflops or 1) / (other.bf16_tflops or 1)
        return max(memory, 1 / memory) * max(peak, 1 / peak)

    @property
    def source(self) -> str:
        if self.checked == "user":
            return "Your own chip"
        if self.source_url:
            return self.source_url
        return f"Second-hand; confirm here: {self.confirm_url}" if self.confirm_url else "Second-hand; not confirmed"
