"""The lines and remarks of a plan that uses expert parallelism, disaggregation or speculation."""

from nodehour.result.rules import Chapter
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.techniques import TECHNIQUES
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.drafting import ACCEPTANCE_SOURCE
from nodehour.serving.replica.prefill import PrefillPool
from nodehour.serving.replica.speed import Speed
from nodehour.serving.replica.techniques import obstacle_to
from nodehour.serving.report import rules
from nodehour.serving.savings import Saving, savings_of
from nodehour.text import units

TECHNIQUE_CHAPTER = Chapter(
    "serving_techniques",
    "Serving techniques",
    "The plan uses an allowed technique only where it saves GPUs. With expert parallelism, each of 8 to 64 GPUs keeps "
    "its own users' attention and a share of the experts, every expert layer takes two all-to-alls, and the busiest "
    "GPU sets the pace. With disaggregation, the plan's replicas only decode and a pool of its own reads the prompts; "
    "three quarters of the first-token target go to that pool and the cache's transfer. With speculation, a step "
    "verifies the drafted tokens and yields the acceptance length, and the draft layer's weights and cache count.",
)
_SAVED = {
    name: TECHNIQUE_CHAPTER.rule(
        f"{name}_saves_gpus",
        f"GPUs saved by {label.lower()}",
        "GPUs",
        "{without:GPUs without it, as searched} − {gpus:GPUs with it}",
        when="the plan uses it",
        note="Both counts allow the plan's other techniques, so the savings do not add up.",
    )
    for name, label in TECHNIQUES.items()
}
PREFILL_GPUS_PER_WORKER = TECHNIQUE_CHAPTER.rule(
    "prefill_gpus_per_worker", "GPUs per prefill worker", "GPUs", "{gpus:GPUs, as searched}", when="disaggregation"
)
PREFILL_WORKERS = TECHNIQUE_CHAPTER.rule(
    "prefill_workers",
    "Prefill workers",
    "workers",
    "max(1, ceil({rate:prompts a second} ÷ {most:prompts a second that a worker can take})) + {spare:spare workers}",
    when="disaggregation",
    note="Users at once are taken to ask again as fast as the decode pool writes.",
)
PREFILL_WORKERS_OWNED = TECHNIQUE_CHAPTER.variant(
    PREFILL_WORKERS, "{workers:workers among the GPUs owned, as searched}", when="disaggregation on GPUs owned"
)
PREFILL_GPUS = TECHNIQUE_CHAPTER.rule(
    "prefill_gpus", "GPUs for prefill", "GPUs", "{workers} × {gpus:GPUs per prefill worker}", when="disaggregation"
)
HANDOVER = TECHNIQUE_CHAPTER.rule(
    "handover_ms",
    "Cache handover",
    "ms",
    "{transfer:the cache's transfer} + {routing}",
    when="disaggregation",
    note="It is part of the first token. The link is an NVL72's own, or else 400 Gb/s per GPU.",
)
DRAFTS = TECHNIQUE_CHAPTER.rule(
    "draft_tokens", "Draft tokens", "tokens", "{drafts:drafts, as searched}", when="speculation"
)


def add_techniques(sheet: Worksheet, plan: ServingPlan) -> None:
    inputs, savings = plan.service.inputs, savings_of(plan)
    if plan.techniques or inputs.stated("techniques"):
        allowed = ", ".join(TECHNIQUES[name] for name in inputs.techniques) or "None"
        sheet.assume("serving.techniques", "Techniques allowed", allowed, "", inputs.basis("techniques"))
    for each in savings:
        if each.gpus_without:
            saved = each.gpus_without - each.gpus_with
            sheet.add(_SAVED[each.technique], saved, without=each.gpus_without, gpus=each.gpus_with)
    if savings:
        sheet.comparisons.append(" ".join(map(_in_words, savings)))
    if plan.choice.prefill:
        _add_prefill(sheet, plan, plan.choice.prefill)
    if plan.shape.drafts and plan.speed:
        _add_speculation(sheet, plan, plan.speed)
    if plan.works:
        _explain_unused(sheet, plan)


def _in_words(saving: Saving) -> str:
    name, without = TECHNIQUES[saving.technique], saving.gpus_without
    if without is None:
        return f"{name} brings this within reach."
    return f"{name} saves {without - saving.gpus_with:,} of {without:,} GPUs."


def _add_prefill(sheet: Worksheet, plan: ServingPlan, pool: PrefillPool) -> None:
    inputs, worker, placement = plan.service.inputs, pool.worker, pool.placement
    workers, each = placement.replicas, placement.gpus_per_replica
    if plan.service.prefill_chip:
        sheet.assume("serving.prefill_chip", "Prefill chip", worker.candidate.chip.name, "", "stated")
    sheet.add(PREFILL_GPUS_PER_WORKER, each, gpus=each)
    if inputs.gpus:
        sheet.add(PREFILL_WORKERS_OWNED, workers, workers=workers)
    else:
        rate, most = plan.choice.requests_per_s(plan.load), worker.capacity(plan.targets, inputs.confidence)
        sheet.add(PREFILL_WORKERS, workers, rate=rate, most=most, spare=pool.spare_workers)
    sheet.add(PREFILL_GPUS, placement.gpus, workers=workers, gpus=each)
    handover_ms, routing_ms = 1e3 * worker.replica.handover_s, worker.replica.technique_constants.handover_ms
    sheet.add(HANDOVER, handover_ms, transfer=handover_ms - routing_ms, routing=routing_ms)
    pools = (plan.placement, placement)
    for rule, figures in (
        (rules.POOLS_GPUS, [each.gpus for each in pools]),
        (rules.POOLS_NODES, [each.machines for each in pools]),
    ):
        sheet.add(rule, sum(figures), decode=figures[0], prefill=figures[1])
    sheet.remark(
        "pools_need_router",
        "Separate pools need a router that pairs their workers. The commands start the engine's own.",
    )


def _add_speculation(sheet: Worksheet, plan: ServingPlan, speed: Speed) -> None:
    inputs, drafts, accepted = plan.service.inputs, plan.shape.drafts, speed.setup.acceptance_length
    sheet.echo(inputs, "draft_tokens", "acceptance_length")
    if not inputs.draft_tokens:
        sheet.add(DRAFTS, drafts, drafts=drafts)
    if not inputs.acceptance_length:
        sheet.look_up(
            "serving.acceptance_length", "Acceptance length", accepted, "tokens", ACCEPTANCE_SOURCE, "default"
        )
        question = f"How many tokens does a step yield on your traffic? {accepted:g} is assumed."
        sheet.ask("serving.acceptance_length", question)
    if not plan.service.model.architecture.mtp_layers:
        sheet.find(
            "draft_model_needed",
            "conditional",
            f"This model has no MTP head, so its {units.count(drafts, 'draft')} need an EAGLE-3 model trained for it.",
            "Confirm that one exists, or do without speculation.",
        )


def _explain_unused(sheet: Worksheet, plan: ServingPlan) -> None:
    """Says why an opted-in technique is not used. Expert parallelism is allowed by default, and passes in silence."""
    for name in plan.service.inputs.techniques:
        if name != "expert_parallel" and name not in plan.techniques:
            why = obstacle_to(name, plan.service, plan.chip) or "it would save no GPUs here"
            sheet.remark(f"{name}_unused", f"{TECHNIQUES[name]} is not used: {why}.")
