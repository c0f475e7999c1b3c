"""Chips and terms that a user defines. They travel in the scenario, so a link carries them."""

from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator

from nodehour.errors import InputError
from nodehour.scenario.fields import Count, Inputs, Quantity, Switch, Text, field

_MIB_IN_A_GIB = 1_024
_MOST_OVER_LABEL = 1.1


class CustomChip(Inputs):
    id: Text = field(..., "Id", "What the scenario calls this chip.")
    name: Text = field(..., "Name", "What pages and exports call this chip.")
    memory_gb: Quantity = field(..., "Memory", "The GPU memory on the label.", unit="GB", limits=(1, 100_000))
    bandwidth_tb_s: Quantity = field(
        ..., "Memory bandwidth", "How fast the chip reads its own memory.", unit="TB/s", limits=(0.001, 1_000)
    )
    bf16_tflops: Quantity | None = field(
        None, "Dense BF16 peak", "The dense figure, not the doubled sparse one.", unit="TFLOPS", limits=(0.1, 1e6)
    )
    per_node: Count | None = field(
        None, "GPUs per node", "How many come in one machine. One, if left empty.", unit="GPUs", limits=(1, 1_024)
    )
    visible_gib: Quantity | None = field(
        None,
        "Memory the engine sees",
        "As the driver reports it, in GiB or MiB. The label is used if this is left empty.",
        unit="GiB",
        limits=(0.5, 100_000),
    )
    power_w: Quantity | None = field(
        None, "Power", "The most that one GPU draws. Racks are estimated from it.", unit="W", limits=(1, 100_000)
    )
    link_gb_s: Quantity | None = field(
        None, "Link speed", "Between the GPUs of a node: one way, for one GPU.", unit="GB/s", limits=(0.1, 1e6)
    )
    unified_memory: Switch = field(False, "Unified memory", "The CPU and the GPU share one pool of memory.")

    @field_validator("visible_gib")
    @classmethod
    def _from_mib(cls, visible: float | None, info: ValidationInfo) -> float | None:
        """Reads 24,564 beside a label of 24 GB as the MiB that nvidia-smi prints."""
        label = info.data.get("memory_gb")
        if visible and label and visible / _MIB_IN_A_GIB > label / 2:
            return round(visible / _MIB_IN_A_GIB, 3)  # it is shown again in the chip's form
        return visible

    def check_visible_memory(self) -> None:
        """Refuses more than the label allows. Stored chips are not held to this, so that they still open."""
        if self.visible_gib and self.visible_gib > _MOST_OVER_LABEL * self.memory_gb:
            got = f"{self.visible_gib:,g} GiB on a chip of {self.memory_gb:,g} GB"
            raise InputError("visible_gib", f"got {got}; accepted: about its label, or less")


class DetailedChip(CustomChip):
    """This adds the figures that a reseller's file may give, so that a link sizes the chip as its sender did."""

    aliases: Text | None = field(None, "Other names", "Separated by |.")
    vendor: Text | None = field(None, "Vendor", "Who makes the chip, such as NVIDIA or AMD.")
    architecture: Text | None = field(None, "Architecture", "Its generation, such as Hopper.")
    fp8_tflops: Quantity | None = field(None, "Dense FP8 peak", "The dense figure.", unit="TFLOPS", limits=(0.1, 1e6))
    fp4_tflops: Quantity | None = field(None, "Dense FP4 peak", "The dense figure.", unit="TFLOPS", limits=(0.1, 1e6))
    link_kind: Text | None = field(None, "Link", "What joins the GPUs of a machine, such as NVLink 4 or PCIe.")
    link_domain_gpus: Count | None = field(
        None, "GPUs on one link", "How many GPUs that link joins.", unit="GPUs", limits=(1, 10_000)
    )
    pcie_gen: Count | None = field(None, "PCIe generation", "Of the chip's link to its host.", limits=(1, 10))

    @model_validator(mode="before")
    @classmethod
    def _from_plain_chip(cls, given: Any) -> Any:
        return given.model_dump(exclude_unset=True, exclude_none=True) if type(given) is CustomChip else given


class Term(Inputs):
    name: Text = field(..., "Name", "What to call the term, such as 2y.")
    hours: Quantity = field(..., "Length", "A week is 168 hours and a year 8,760.", unit="h", limits=(1, 200_000))
