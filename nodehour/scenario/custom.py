"""Chips and terms that a user defines. They travel in the scenario, so a link carries them."""

from nodehour.scenario.fields import Count, Inputs, Quantity, Text, field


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
        None, "GPUs a node", "How many come in one machine. One, if left empty.", unit="GPUs", limits=(1, 1_024)
    )
    visible_gib: Quantity | None = field(
        None,
        "Memory the engine sees",
        "As the driver reports it. The label is used if this is left empty.",
        unit="GiB",
        limits=(0.5, 100_000),
    )


class Term(Inputs):
    name: Text = field(..., "Name", "What to call the term, such as 2y.")
    hours: Quantity = field(..., "Length", "A week is 168 hours and a year 8,760.", unit="h", limits=(1, 200_000))
