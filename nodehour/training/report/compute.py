"""FLOPs counted from the model's shape, part by part, beside the desk's 6ND."""

from functools import partial

from nodehour.model import Flops
from nodehour.result.rules import Chapter
from nodehour.result.summary import Rows
from nodehour.result.worksheet import Worksheet
from nodehour.text import units
from nodehour.training.job import Job

COMPUTE = Chapter(
    "compute",
    "Exact compute",
    "Forward FLOPs per token, at two for a multiply-add and with no saving for the causal mask. Training costs three "
    "forward passes. A classic layer gives 24 h² + 4 s h. A model given only by its size gets a typical shape.",
)
_SOURCE = "https://arxiv.org/abs/2104.04473"
_WIDTH = "2 × {sequence} × {width:heads × head size, over all layers}"
_PARTS = (
    COMPUTE.rule("projection_flops", "Q, K, V and output projections", "FLOPs", "2 × {weights:their weights}"),
    COMPUTE.rule(
        "attention_score_flops",
        "Attention scores",
        "FLOPs",
        _WIDTH,
        note="A windowed, sparse or recurrent layer counts by the share of the sequence that its work equals.",
    ),
    COMPUTE.rule("attention_sum_flops", "Attention's weighted sum", "FLOPs", _WIDTH),
    COMPUTE.rule("feed_forward_flops", "Feed-forward", "FLOPs", "2 × {weights:its active weights}"),
    COMPUTE.rule("head_flops", "Output head", "FLOPs", "2 × {weights:its weights}"),
)
_FORWARD = COMPUTE.rule(
    "forward_flops_per_token",
    "Forward, per token",
    "FLOPs",
    "{projections} + {attention_scores} + {attention_sum} + {feed_forward:feed-forward} + {head}",
    source=_SOURCE,
)
_TOTAL = COMPUTE.rule("total_flops", "Compute, by parts", "FLOPs", "3 × {forward} × {tokens}", source=_SOURCE)
_ADAPTER_TOTAL = COMPUTE.variant(_TOTAL, "3 × {forward} × {tokens} × {fraction:LoRA fraction}", when="LoRA or QLoRA")
_IN_UNITS = {
    COMPUTE.rule(f"total_{name}", f"In {unit}", unit, f"{{total}} ÷ {units.figure(scale)}"): scale
    for name, unit, scale in (
        ("pflops", "PFLOPs", 1e15),
        ("eflops", "EFLOPs", 1e18),
        ("zflops", "ZFLOPs", 1e21),
        ("pflop_s_days", "PFLOP/s-days", 1e15 * 86_400),
    )
}
_RATIO = COMPUTE.rule("ratio_to_6nd", "Against 6ND", "", "{total:compute by parts} ÷ {desk:the desk's compute}")
_LOW_BY_MORE_THAN = 0.1


def _per_forward_flop(job: Job) -> float:
    return 3 * job.tokens * job.inputs.compute_fraction


def add_compute(sheet: Worksheet, job: Job) -> None:
    length = job.inputs.sequence_length
    parts = job.architecture.forward_flops_per_token(length)
    sheet.echo(job.inputs, "sequence_length")
    for rule, flops in zip(_PARTS, parts, strict=True):
        sheet.add(rule, flops, weights=flops / 2, sequence=length, width=flops / 2 / length)
    sheet.add(_FORWARD, parts.total, **parts._asdict())
    total = parts.total * _per_forward_flop(job)
    rule = _TOTAL if job.inputs.method == "full" else _ADAPTER_TOTAL
    sheet.add(rule, total, forward=parts.total, tokens=job.tokens, fraction=job.inputs.lora_fraction)
    for rule, scale in _IN_UNITS.items():
        sheet.add(rule, total / scale, total=total)
    sheet.add(_RATIO, total / job.flops, total=total, desk=job.flops)
    if (low_by := 1 - job.flops / total) > _LOW_BY_MORE_THAN:
        sheet.remark(
            "attention_beyond_6nd",
            f"At {units.compact(length)} tokens per sequence, attention makes 6ND {units.percent(low_by)} low.",
            "The predicted utilisation allows for it.",
        )
    sheet.tables["flops"] = partial(_flops_rows, job, parts)


def _flops_rows(job: Job, parts: Flops) -> Rows:
    scale = _per_forward_flop(job)
    named = {
        "Projections": parts.projections * scale,
        "Attention": (parts.attention_scores + parts.attention_sum) * scale,
        "Feed-forward": parts.feed_forward * scale,
        "Output head": parts.head * scale,
        "All the parts": parts.total * scale,
        "6ND, the desk's": job.flops,
    }
    return [
        {"name": name, "amount": flops / job.flops, "text": units.flops(flops), "chosen": name == "All the parts"}
        for name, flops in named.items()
    ]
