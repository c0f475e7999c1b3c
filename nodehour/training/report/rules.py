"""The definitions of the training desk's lines."""

from nodehour.result.rules import Chapter
from nodehour.text.units import DATE, SHARE

LEFT_OUT = (
    "Egress, CPU nodes and availability are left out, and price unless a rate is given. "
    "So is communication at scale, from the desk's GPU-hours; the predicted speed counts it."
)
DESK = Chapter(
    "training",
    "Training desk",
    "From a model and a token count to GPU-hours, GPUs, dates and a term, on the buyer's own utilisation and margin. "
    "If no utilisation is stated and 40% lies above the whole predicted range, the predicted one takes its place. "
    "Chip utilisation is how hard each GPU works; the share of a term used is how much of the reservation the run "
    f"fills. {LEFT_OUT}",
)
_SCALING_LAWS = "https://arxiv.org/abs/2001.08361"

TOKENS = DESK.rule(
    "tokens",
    "Training tokens",
    "tokens",
    "20 × {active_parameters}",
    source="https://arxiv.org/abs/2203.15556",
    when="not stated",
    note="A pre-training figure. For LoRA and QLoRA the page asks for the tokens instead of giving a headline.",
)
TOKENS_OF_TEXT = DESK.variant(TOKENS, "{text:GB of text} × 1e9 ÷ {width:bytes per token} × {passes}", when="GB of text")
_PER_TOKEN = "(6 × {active_parameters} × {fraction:LoRA fraction, or 1})"
TOKENS_OF_TENDER = DESK.variant(TOKENS, f"{{flops:tender's FLOPs}} ÷ {_PER_TOKEN}", when="achieved FLOPs, and a model")
TOKENS_OF_PEAK = DESK.variant(
    TOKENS,
    f"{{flops:tender's FLOPs}} × {{utilisation}} ÷ (1 + {{margin}}) ÷ {_PER_TOKEN}",
    when="FLOPs at peak, and a model",
    note="What the model could be trained on in the tender's GPU-hours.",
)
COMPUTE = DESK.rule(
    "compute_flops",
    "Compute",
    "FLOPs",
    "6 × {active_parameters} × {tokens}",
    source=_SCALING_LAWS,
    note="In a mixture of experts, only the parameters that a token passes through are active.",
)
ADAPTER_COMPUTE = DESK.variant(
    COMPUTE, "6 × {active_parameters} × {tokens} × {fraction:LoRA fraction}", when="LoRA or QLoRA"
)
TENDER_COMPUTE = DESK.variant(COMPUTE, "{flops:tender's FLOPs}", when="a tender")
MEASURED_FRACTION = DESK.rule(
    "lora_fraction_measured",
    "LoRA fraction in published runs",
    SHARE,
    "median({pairs:full tokens/s ÷ adapter tokens/s, in each matched pair of runs})",
    note="All the pairs ran on A100s with full recompute. Shown beside the buyer's fraction, never in its place.",
)
_ON_PREDICTION = "sized on the prediction"
UTILISATION = DESK.rule(
    "utilisation",
    "Chip utilisation",
    SHARE,
    "{flops:the desk's FLOPs per token} × {speed:predicted tokens/s per GPU} ÷ {peak:dense BF16 peak}",
    when=_ON_PREDICTION,
    note="On the run's own GPUs. It takes the place of the assumed figure in every line that follows.",
)
EFFECTIVE_RATE = DESK.rule("effective_tflops", "Effective rate", "TFLOPS", "{peak:dense BF16 peak} × {utilisation}")
GPU_HOURS = DESK.rule(
    "gpu_hours",
    "GPU-hours",
    "GPU-h",
    "{compute} ÷ {effective_rate} ÷ 3,600 × (1 + {margin})",
    source=_SCALING_LAWS,
    note="The margin covers time not spent on steps: saving, restarting, loading data and evaluating.",
)
_AT_PEAK = "{compute} ÷ {peak:dense BF16 peak} ÷ 3,600"
GPU_HOURS_AT_PEAK = DESK.variant(
    GPU_HOURS, _AT_PEAK, when="a tender's FLOPs at peak", note="No utilisation and no margin."
)
DESK_GPU_HOURS = DESK.rule(
    "desk_gpu_hours",
    "GPU-hours at the desk's utilisation",
    "GPU-h",
    _AT_PEAK + " ÷ {utilisation} × (1 + {margin})",
    when=_ON_PREDICTION,
)
GPU_HOURS_IF = {
    "peak": DESK.rule("gpu_hours_if_peak", "GPU-hours, if at peak", "GPU-h", _AT_PEAK, when="a tender"),
    "achieved": DESK.rule(
        "gpu_hours_if_achieved",
        "GPU-hours, if achieved",
        "GPU-h",
        _AT_PEAK + " ÷ {utilisation} × (1 + {margin})",
        when="a tender",
    ),
}
WINDOW = DESK.rule("window_hours", "Window", "h", "{weeks} × 168")
WINDOW_IN_MONTHS = DESK.variant(WINDOW, "{months} × 730", when="months")
MONTHS_FROM_EARLIEST = DESK.variant(
    WINDOW, "{months} × 730 − ({latest_start} − {earliest_start}) × 24", when="months from the earliest start"
)
WINDOW_FROM_EARLIEST = DESK.variant(
    WINDOW,
    "{weeks} × 168 − ({latest_start} − {earliest_start}) × 24",
    when="weeks from the earliest start",
    note="The reading used until the buyer says which they mean, because it is the tighter one.",
)
WINDOW_TO_DEADLINE = DESK.variant(
    WINDOW,
    "({deadline} − {latest_start}) × 24",
    when="a deadline",
    note="Midnight to midnight. Today's date is never assumed. With weeks too, the tighter window counts.",
)
_WHOLE_NODES = "ceil({gpu_hours:GPU-hours} ÷ {window} ÷ {per_node:GPUs per node}) × {per_node:GPUs per node}"
GPUS_FOR_WINDOW = DESK.rule(
    "gpus_for_window",
    "GPUs for the window",
    "GPUs",
    _WHOLE_NODES,
    note="Rounding forgives floating-point error. A chip with no known node size has one GPU per node.",
)
GPUS_IF_FIXED_DATE = DESK.rule("gpus_if_earliest_start", "GPUs, weeks from the earliest start", "GPUs", _WHOLE_NODES)
GPUS_IF_ACTUAL_START = DESK.rule("gpus_if_actual_start", "GPUs, weeks from the actual start", "GPUs", _WHOLE_NODES)
_SIZED = f"max({_WHOLE_NODES}, {{fit:GPUs that fit, as searched}})"
GPUS_IF_SHORTEST = DESK.rule("gpus_if_shortest", "GPUs, in the fewest months", "GPUs", _SIZED, when="a range of months")
GPUS_IF_LONGEST = DESK.rule("gpus_if_longest", "GPUs, in the most months", "GPUs", _SIZED, when="a range of months")
DESK_GPUS = DESK.rule("desk_gpus", "GPUs at the desk's utilisation", "GPUs", _SIZED, when=_ON_PREDICTION)
GPUS_IF = {
    name: DESK.rule(f"gpus_if_{name}", f"GPUs, if {words}", "GPUs", _SIZED, when=when)
    for name, words, when in (
        ("peak", "at peak", "a tender"),
        ("achieved", "achieved", "a tender"),
        ("full", "full", "a fine-tune"),
        ("lora", "LoRA", "a fine-tune"),
        ("qlora", "QLoRA", "a fine-tune"),
    )
}
_LAYOUT = "{tp:TP} × {cp:CP} × {pp:PP} × {dp:DP}"
SEARCHED = {
    rule: DESK.variant(rule, _LAYOUT, when=_ON_PREDICTION, note="Searched: each count has a speed of its own.")
    for rule in (GPUS_FOR_WINDOW, GPUS_IF_FIXED_DATE, GPUS_IF_ACTUAL_START)
}
GPUS_FOR_MEMORY = DESK.rule(
    "gpus_for_memory",
    "Fewest GPUs that fit",
    "GPUs",
    _LAYOUT,
    note="The first of 1, 2 or 4 GPUs, and then whole nodes, on which a layout fits in 85% of the memory. "
    "A fuller count stands only where twice the GPUs would not cut its memory by 15%. "
    "What is not stated is taken at its leanest: ZeRO-3, full recompute and one sequence at a time.",
)
GPUS_FOR_STATE = DESK.variant(
    GPUS_FOR_MEMORY, "ceil({state:training state} ÷ {memory:bytes per GPU})", when="no layout fits", note="A floor."
)
_MEMORY_NODES = "ceil({for_memory:GPUs for memory} ÷ {per_node:GPUs per node}) × {per_node:GPUs per node}"
GPUS = DESK.rule("gpus", "GPUs", "GPUs", f"max({{for_window:GPUs for the window}}, {_MEMORY_NODES})", when="not stated")
GPUS_WITHOUT_WINDOW = DESK.variant(GPUS, _MEMORY_NODES, when="no window")
GPUS_SEARCHED = DESK.variant(
    GPUS,
    _LAYOUT,
    when="searched",
    note="The fewest whole nodes that have a layout that fits, and finish in time at the speed that they are sized on.",
)
GPUS_FOR_TERM = DESK.variant(
    GPUS, _WHOLE_NODES.replace("{window}", "{window:the longest term}"), when="the longest term sets it"
)
GPUS_WITHOUT_MODEL = DESK.variant(
    GPUS, "max({for_window:GPUs for the window}, {per_node:GPUs per node})", when="no model"
)
NODES = DESK.rule("nodes", "Nodes", "nodes", "ceil({gpus:GPUs} ÷ {per_node:GPUs per node})")
WALL_CLOCK = DESK.rule("wall_clock_hours", "Wall-clock", "h", "{gpu_hours:GPU-hours} ÷ {gpus:GPUs}")
TERM_HOURS = DESK.rule(
    "term_hours",
    "Term length",
    "h",
    "shortest of ({terms:requested terms}) ≥ {wall_clock:wall-clock}",
    note="The usual terms are 1m (720 h), 6w (1,008 h), 2m (1,440 h), 3m (2,160 h), 6m (4,380 h) and 1y (8,760 h).",
)
TERM = DESK.rule("term", "Term", "", "the term of {hours:that many} hours")
RESERVED = DESK.rule("reserved_gpu_hours", "Reserved", "GPU-h", "{gpus:GPUs} × {term_hours}")
SHARE_USED = DESK.rule("term_utilisation", "Share of term used", SHARE, "{gpu_hours:GPU-hours} ÷ {reserved}")
ON_DEMAND = DESK.rule(
    "on_demand_hours",
    "On demand instead, on the fewest GPUs",
    "h",
    "{gpu_hours:GPU-hours on those GPUs} ÷ {for_memory:GPUs for memory}",
    when="under 25% of the term is used",
)
DAYS_LATER = "{start} + floor({hours:%s} ÷ 24)"
FINISH = DESK.rule("finish_date", "Finish", DATE, DAYS_LATER % "wall-clock", note="From the latest start.")
TERM_END = DESK.rule(
    "term_end", "Term ends", DATE, DAYS_LATER % "term hours", note="A term runs from the actual start."
)
EARLIEST_FINISH = DESK.rule("earliest_finish_date", "Finish, from the earliest start", DATE, DAYS_LATER % "wall-clock")
EARLIEST_TERM_END = DESK.rule(
    "earliest_term_end", "Term ends, from the earliest start", DATE, DAYS_LATER % "term hours"
)
