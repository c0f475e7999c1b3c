"""The definitions of the cluster's lines."""

from nodehour.result.rules import Chapter
from nodehour.text.units import SHARE

CLUSTER = Chapter(
    "cluster",
    "Training cluster",
    "GPUs = TP × CP × PP × DP, innermost first, and expert parallelism divides the GPUs of one stage. Whatever is "
    "not stated is searched, and the fastest layout that fits is taken. Traffic is what the busiest GPU sends in a "
    "step, timed at the link's nominal one-way rate. Time lost to failures comes out of the margin.",
)
_MEGATRON, _LLAMA_3 = "https://arxiv.org/abs/2104.04473", "https://arxiv.org/abs/2407.21783"
_FOUND = "{found:the fastest that fits}"

# By the field of the layout that states it.
SEARCHED = {
    "tp": CLUSTER.rule("tensor_parallel", "Tensor parallel, TP", "", _FOUND, note="Inside the fast link domain."),
    "cp": CLUSTER.rule("context_parallel", "Context parallel, CP", "", _FOUND),
    "pp": CLUSTER.rule("pipeline_parallel", "Pipeline stages, PP", "", _FOUND, note="Stages may be uneven."),
    "ep": CLUSTER.rule("expert_parallel", "Expert parallel, EP", "", _FOUND),
    "virtual_stages": CLUSTER.rule("virtual_stages", "Virtual stages", "", _FOUND),
    "micro_batch": CLUSTER.rule("micro_batch", "Micro-batch", "", _FOUND),
    "zero_stage": CLUSTER.rule("zero_stage", "ZeRO stage", "", _FOUND),
    "recompute": CLUSTER.rule("recompute", "Recompute", "", _FOUND),
}
COPY = CLUSTER.rule("copy_gpus", "GPUs for one copy", "GPUs", "{tp:TP} × {cp:CP} × {pp:PP}")
COPY_WITH_EXPERTS = CLUSTER.variant(
    COPY, "{tp:TP} × max({cp:CP}, min({ep:EP}, {cp:CP} × {dp:DP})) × {pp:PP}", when="the experts are shared out"
)
DATA_PARALLEL = CLUSTER.rule("data_parallel", "Data parallel, DP", "", "{gpus:GPUs} ÷ ({tp:TP} × {cp:CP} × {pp:PP})")
BATCH = CLUSTER.rule(
    "global_batch",
    "Global batch",
    "",
    "{dp:DP} × {micro_batch:micro-batch} × {rounds:the whole number that comes nearest to the usual batch}",
    when="not stated",
    note="Usually 4M tokens, or 1,024 per GPU if that is more; down to 128k for a fine-tune.",
)
STEP_TOKENS = CLUSTER.rule("tokens_per_step", "Tokens per step", "tokens", "{batch:global batch} × {sequence}")
MICRO_BATCHES = CLUSTER.rule(
    "micro_batches", "Micro-batches per step", "", "{batch:global batch} ÷ ({dp:DP} × {micro_batch:micro-batch})"
)
BUBBLE = CLUSTER.rule(
    "bubble_share",
    "Pipeline idle",
    SHARE,
    "({pp:PP} − 1) ÷ ({virtual_stages} × {micro_batches:micro-batches} + {pp:PP} − 1)",
    source=_MEGATRON,
)
STARVED_BUBBLE = CLUSTER.variant(
    BUBBLE,
    "1 − {virtual_stages} × {micro_batches:micro-batches}"
    " ÷ ({virtual_stages} × {pp:PP} + {micro_batches:micro-batches} − 1)",
    when="interleaved, with fewer micro-batches than stages",
)
SPEEDUP = CLUSTER.rule(
    "pipeline_speedup",
    "Speed-up over one stage",
    "",
    "{pp:PP} × (1 − {idle:idle share})",
    source="https://arxiv.org/abs/1811.06965",
)
RING = CLUSTER.rule("ring_factor", "Ring all-reduce factor", "", "2 × ({dp:DP} − 1) ÷ {dp:DP}")

_HIDDEN = "{tokens:tokens per step} × {hidden:hidden size} × 2"
_SENT = {
    "tensor": (
        f"2 × {{passes}} × {{layers}} × {_HIDDEN} × 2 × ({{tp:TP}} − 1) ÷ {{tp:TP}} ÷ 1e9",
        "Two all-reduces per layer in each pass: forward, backward, and again under full recompute.",
    ),
    "context": (
        "({passes} + 1) × {layers} × {tokens:tokens per step} × {kv_width:K and V width} × 2 ÷ {tp:TP}"
        " × ({cp:CP} − 1) ÷ 1e9",
        "Keys and values go round in each pass, and their gradients go back.",
    ),
    "pipeline": (f"2 × {{virtual_stages}} × {_HIDDEN} ÷ {{tp:TP}} ÷ 1e9", "Activations forward, and gradients back."),
    "expert": (
        f"2 × {{passes}} × {{layers}} × {{routes:experts per token}} × {_HIDDEN} ÷ {{tp:TP}}"
        " × ({ep:EP} − 1) ÷ {ep:EP} ÷ 1e9",
        "Each token goes to its experts and comes back.",
    ),
    "data": (
        "{width:bytes per parameter} × ({dense:parameters held} × (1 − 1 ÷ {replicas})"
        " + {experts:experts' parameters held} × (1 − 1 ÷ {expert_replicas:their replicas})) ÷ 1e9",
        "Gradients are reduced and weights gathered: once per step, or for each micro-batch where ZeRO shards them.",
    ),
}
TRAFFIC = {
    kind: (
        CLUSTER.rule(f"{kind}_traffic_gb", f"{kind.capitalize()} traffic per step", "GB", template, note=note),
        CLUSTER.rule(f"{kind}_traffic_s", f"{kind.capitalize()} time on its link", "s", "{traffic} ÷ {rate:GB/s}"),
    )
    for kind, (template, note) in _SENT.items()
}

PODS = CLUSTER.rule("pods", "Pods", "", "ceil({nodes} ÷ {servers:servers per rack} ÷ {per_pod:racks per pod})")
GPU_POWER = CLUSTER.rule("gpu_power_kw", "Power, GPUs alone", "kW", "{gpus:GPUs} × {watts:watts per GPU} ÷ 1,000")
_OF_THE_SITE = "The training machines with their switches and management nodes, as the Host page counts them."
RACKS = CLUSTER.rule("racks", "Racks", "", "{site:the site's racks for training}", note=_OF_THE_SITE)
RACKS_AS_LAID_OUT = CLUSTER.variant(
    RACKS, "ceil({nodes} ÷ {servers:servers per rack})", when="the power is not known, so the site counts no racks"
)
POWER = CLUSTER.rule("power_kw", "Power", "kW", "{site:the site's power for training}", note=_OF_THE_SITE)

BETWEEN = CLUSTER.rule(
    "hours_between_failures",
    "Between stops",
    "h",
    "24,000 ÷ ({rate:stops in 1,000 node-days} × {gpus:GPUs} ÷ 8)",
    source=_LLAMA_3,
    note="No rate is published for Blackwell, for AMD, or for rented clusters under 256 GPUs.",
)
STOPS = CLUSTER.rule("expected_stops", "Expected stops", "", "{wall_clock:wall-clock} ÷ {between:hours between stops}")
CHECKPOINT = CLUSTER.rule(
    "checkpoint_gb", "Checkpoint", "GB", "{trained:trained parameters} × {width:weight and optimiser bytes} ÷ 1e9"
)
SAVE = CLUSTER.rule("checkpoint_s", "Saving one", "s", "{checkpoint} ÷ {write:GB/s}")
INTERVAL = CLUSTER.rule(
    "checkpoint_interval_hours",
    "Best interval",
    "h",
    "sqrt(2 × {save} × ({between:hours between stops} + {restart}))",
    source="Young and Daly",
)
STATED_INTERVAL = CLUSTER.rule("checkpoint_interval_hours", "Interval", "h", "{minutes} ÷ 60", when="stated")
EFFECTIVE = CLUSTER.rule(
    "effective_share",
    "Effective time",
    SHARE,
    "{interval} ÷ ({interval} + {save})"
    " ÷ (1 + (({interval} + {save}) ÷ 2 + {restart}) ÷ {between:hours between stops})",
    note="Each interval pays for a save, and each stop for a restart and half an interval redone.",
)
EXTRA_TIME = CLUSTER.rule("extra_time", "Extra time for stops and saves", SHARE, "1 ÷ {effective:effective time} − 1")
MARGIN_TAKEN = CLUSTER.rule("margin_share", "Margin taken", SHARE, "{extra:extra time} ÷ {margin}")
IN_REPAIR = CLUSTER.rule(
    "nodes_in_repair",
    "Nodes in repair, on average",
    "",
    "{hardware:hardware's share of stops} × {repair:hours to repair} ÷ {between:hours between stops}",
    source=_LLAMA_3,
)
SPARES = CLUSTER.rule(
    "spare_nodes",
    "Spare nodes",
    "nodes",
    "floor({in_repair} + 2.33 × sqrt({in_repair}) + 0.5)",
    note="Enough about 99% of the time. They are not in the GPU count.",
)
