"""The definitions of the reverse questions' lines."""

from nodehour.result.rules import Chapter
from nodehour.text import units

REVERSE = Chapter(
    "deal_reverse", "Reverse questions", "On the Deal page. They use the desk's arithmetic, solved for another input."
)
BOUGHT = REVERSE.rule(
    "gpus_for_budget",
    "GPUs that the budget buys",
    "GPUs",
    "floor({budget} ÷ {rate} ÷ {hours:term hours} ÷ {per_node:GPUs per node}) × {per_node:GPUs per node}",
    note="On the term that does the most of the run inside the window.",
)
USABLE = REVERSE.rule(
    "gpu_hours", "GPU-hours in time", "GPU-h", "{gpus:GPUs} × {hours:hours of the term in the window}"
)
TOKENS = REVERSE.rule(
    "tokens", "Tokens for this model", "tokens", "{tokens} × {usable:GPU-hours in time} ÷ {needed:the run's GPU-hours}"
)
FLOPS = REVERSE.rule(
    "flops", "FLOPs", "FLOPs", "{flops:FLOPs} × {usable:GPU-hours in time} ÷ {needed:the run's GPU-hours}"
)
LARGEST = REVERSE.rule(
    "parameters",
    "Or a model at 20 tokens per parameter",
    "parameters",
    "sqrt({flops:FLOPs} ÷ 6 ÷ 20)",
    source="https://arxiv.org/abs/2203.15556",
    note="Dense and trained in full. Its memory is not checked.",
)
_EARLIER = "{due} − ceil({hours:%s} ÷ 24)"
LAST_START = REVERSE.rule("last_start", "Last start", units.DATE, _EARLIER % "wall-clock")
SAFE_START = REVERSE.rule(
    "last_safe_start", "Last start, at the cautious speed", units.DATE, _EARLIER % "the slow end of the predicted time"
)
NEEDED = REVERSE.rule(
    "utilisation", "Utilisation needed", units.SHARE, "{utilisation} × {wall_clock:wall-clock} ÷ {hours:hours allowed}"
)
