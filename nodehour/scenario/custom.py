"""Chips and terms that a user defines. They travel in the scenario, so a link carries them."""

from typing import Any

from pydantic import model_validator

from nodehour.scenario.fields import Count, Inputs, Quantity, Switch, Text, field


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
        "As the driver reports it. The label is used if this is left empty.",
        unit="GiB",
        limits=(0.5, 100_000),
    )
    power_w: Quantity | None = field(
        None, "Power", "The most that one GPU draws. Racks are estimated from it.", unit="W", limits=(1, 100_000)
    )
    unified_memory: Switch = field(False, "Unified memory", "The CPU and the GPU share one pool of memory.")


class DetailedChip(CustomChip):
    """This adds the figures that a reseller's file may give, so that a link sizes the chip as its sender did."""

    aliases: Text | None = field(None, "Other names", "Separated by |.")
    vendor: Text | None = field(None, "Vendor", "Who makes the chip, such as NVIDIA or AMD.")
    architecture: Text | None = field(None, "Architecture", "Its generation, such as Hopper.")
    fp8_tflops: Quantity | None = field(None, "Dense FP8 peak", "The dense figure.", unit="TFLOPS", limits=(0.1, 1e6))
    fp4_tflops: Quantity | None = field(None, "Dense FP4 peak", "The dense figure.", unit="TFLOPS", limits=(0.1, 1e6))
    link_kind: Text | None = field(None, "Link", "What joins the GPUs of a machine, such as NVLink 4 or PCIe.")
    link_gb_s: Quantity | None = field(None, "Link speed", "One way, for one GPU.", unit="GB/s", limits=(0.1, 1e6))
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
