"""How a training run is split over its GPUs, and the site that they stand in."""

from typing import Annotated, Literal

from nodehour.scenario.fields import ANY_CASE, Count, Inputs, Quantity, field

Recompute = Literal["none", "selective", "full"]
# Llama 3's 419 unplanned stops in 54 days on 2,048 nodes (arXiv 2407.21783).
LLAMA_3_STOPS_PER_1000_NODE_DAYS = 1_000 * 419 / (54 * 2_048)


class Layout(Inputs):
    """A layout says how a run is split over its GPUs. Whatever is not stated is searched."""

    tp: Count | None = field(
        None, "Tensor, TP", "GPUs that split each matrix. They talk constantly, so share a server.", limits=(1, 1_024)
    )
    cp: Count | None = field(None, "Context, CP", "GPUs that split each long sequence.", limits=(1, 1_024))
    pp: Count | None = field(None, "Pipeline, PP", "Stages that each hold some of the layers.", limits=(1, 1_024))
    ep: Count | None = field(None, "Experts, EP", "GPUs that share out each layer's experts.", limits=(1, 4_096))
    virtual_stages: Count | None = field(
        None, "Virtual stages", "Separate runs of layers on each GPU. More shrink the idle time.", limits=(1, 128)
    )
    micro_batch: Count | None = field(
        None, "Micro-batch", "Sequences that one copy of the model works on at once.", limits=(1, 65_536)
    )
    global_batch: Count | None = field(
        None, "Global batch", "Sequences in each optimiser step, over all the GPUs.", limits=(1, 1e11)
    )
    zero_stage: Count | None = field(
        None,
        "ZeRO stage",
        "What the copies of the model share out: 1 the optimiser, 2 also the gradients, 3 also the weights.",
        limits=(0, 3),
        choices={0: "0", 1: "1", 2: "2", 3: "3"},
    )
    recompute: Annotated[Recompute, ANY_CASE] | None = field(
        None,
        "Recompute",
        "Work activations out again instead of keeping them: less memory, more time.",
        choices={"none": "None", "selective": "Selective", "full": "Full"},
    )


class Topology(Inputs):
    network_gbps: Quantity | None = field(
        None,
        "Network per GPU",
        "One way. If left empty, the card that suits the chip's PCIe slot: 200, 400 or 800.",
        unit="Gb/s",
        limits=(0.1, 1e5),
    )
    servers_per_rack: Count | None = field(
        None, "Servers per rack", "If left empty, 2; or the whole link domain of a rack-scale system.", limits=(1, 100)
    )
    racks_per_pod: Count | None = field(
        None, "Racks per pod", "A pod has full bandwidth inside. If left empty, about 3,072 GPUs.", limits=(1, 1e5)
    )
    oversubscription: Quantity = field(
        7, "Oversubscription", "7 means that a seventh of a pod's bandwidth leads to other pods.", limits=(1, 1_000)
    )
    stops_per_1000_node_days: Quantity = field(
        LLAMA_3_STOPS_PER_1000_NODE_DAYS,
        "Stops in 1,000 node-days",
        "Unplanned, for nodes of 8 GPUs. Llama 3 saw 3.8; published rates run from about 2 to 17.",
        limits=(0.01, 1_000),
    )
    restart_minutes: Quantity = field(
        10, "Restart", "From a stop until training runs again. Meta reports 5 to 20.", unit="min", limits=(0, 10_000)
    )
    repair_hours: Quantity = field(
        48, "Repair", "How long a failed node is out of service.", unit="h", limits=(0, 10_000)
    )
    checkpoint_minutes: Quantity | None = field(
        None,
        "Checkpoint every",
        "If left empty, the interval that loses the least time.",
        unit="min",
        limits=(0.1, 1e5),
    )
    write_gb_per_s: Quantity | None = field(
        None,
        "Checkpoint writing",
        "The whole cluster's. If left empty, 20 GB/s for each 32 nodes, and at least 4.",
        unit="GB/s",
        limits=(0.001, 1e6),
    )
