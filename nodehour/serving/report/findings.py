"""What stands in a deployment's way, and what to ask the buyer next."""

from dataclasses import replace

from nodehour.catalog import Chip
from nodehour.catalog.chosen import without_folder
from nodehour.result.summary import State
from nodehour.result.worksheet import Worksheet
from nodehour.serving.desk import Desk, is_measured, replica_tokens_per_s
from nodehour.serving.launch.settings import needs_other_checkpoint, runs_checkpoints_code
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.memory import ReplicaMemory
from nodehour.serving.replica.service import Service
from nodehour.serving.report.fixes import describe, fix, hardware_fixes
from nodehour.text import units
from nodehour.text.rounding import round_up
from nodehour.workload import Placement

_BENCHMARK = "Confirm the replica count with a benchmark before any quote is final."


def _gb(size_bytes: float) -> str:
    return units.show(size_bytes / units.GB, "GB")


def check_desk(sheet: Worksheet, service: Service, desk: Desk) -> None:
    """Records the desk's caveats. It is called only where the desk is the answer."""
    inputs, placement = service.inputs, desk.placement
    if inputs.target_tokens_per_s is None:
        sheet.find("no_target", "conditional", "No demand is stated.", "State a target throughput, or users at once.")
        sheet.ask("serving.target_tokens_per_s", "How many output tokens per second are needed, over all users?")
    sheet.ask("serving.users", "How many users are served at once, and how long are their prompts?")
    if placement.spans_machines:
        _spans_machines(sheet, desk.chip, placement, "conditional")
    _check_benchmark(sheet, service, desk.chip, placement.gpus_per_replica, "conditional")


def check_plan(sheet: Worksheet, plan: ServingPlan) -> None:
    inputs, placement = plan.service.inputs, plan.placement
    if plan.refusal:  # no shape would help, and the fix for that goes on to mend the shape
        return
    if plan.memory is None:
        sheet.find(
            "shape_invalid",
            "insufficient",
            f"{plan.shape} cannot run: {plan.problem}.",
            "Choose another shape.",
            *hardware_fixes(plan),
        )
    else:
        _check_memory(sheet, plan, plan.memory)
        _check_engine(sheet, plan, plan.memory)
    if inputs.gpus:
        _check_owned(sheet, plan, inputs.gpus)
    elif not (plan.load.users or plan.load.is_rate):
        sheet.find(
            "no_users", "conditional", "No users are stated, so this is what the shape holds.", "State users at once."
        )
        sheet.ask("serving.users", "How many users are served at once?")
    if not (inputs.stated("prompt_tokens") or inputs.preset or inputs.length_from_ratio):
        sheet.ask("serving.prompt_tokens", "How long are the prompts? The cache grows in step with them.")
    if placement.spans_machines:
        _spans_machines(sheet, plan.chip, placement, "feasible")
    _check_model(sheet, plan)
    if not plan.has_spares:
        lost = "its only replica" if placement.replicas == 1 else "the one machine that holds every replica"
        sheet.find(
            "no_spare", "insufficient", f"Nothing is left after losing {lost}.", "Add a spare.", *hardware_fixes(plan)
        )
    if plan.holds_users:
        _check_plans_benchmark(sheet, plan)


def _check_memory(sheet: Worksheet, plan: ServingPlan, memory: ReplicaMemory) -> None:
    if not plan.holds_users:
        candidate, total, cause = plan.choice.candidate, memory.total_bytes(plan.users_per_cache), "Each GPU"
        if memory.users_that_fit and candidate.longest_request_memory and not candidate.holds_longest_request:
            total, cause = candidate.longest_request_memory.total_bytes(1), "For the longest request, each GPU"
        sheet.find(
            "memory_short",
            "insufficient",
            f"{cause} needs {_gb(total)} and offers {_gb(memory.capacity_bytes)}: "
            f"{_gb(total - memory.capacity_bytes)} short.",
            "Shorten the context, or take a larger chip.",
            *hardware_fixes(plan),
        )
    elif memory.has_capped_layers and memory.caps_windows:
        uncapped = replace(memory, engine=memory.engine.model_copy(update={"windows": "uncapped"}))
        if uncapped.users_that_fit < plan.users_per_replica:
            sheet.remark(
                "windows_capped",
                "This counts on the engine freeing the cache outside each window. If it does not, a replica holds "
                f"{units.count(uncapped.users_that_fit, 'user')}, not {memory.users_that_fit:,}.",
                "Set windowed layers to uncapped for the safe bound.",
                fix("Size for the safe bound.", engine__windows="uncapped"),
            )


def check_offload(sheet: Worksheet, memory: ReplicaMemory) -> None:
    if memory.offload_bytes:
        text = f"Each GPU reads {_gb(memory.offload_bytes)} of weights from host RAM, which slows decoding."
        sheet.find(
            "offload",
            "conditional",
            text,
            "Benchmark it, or add GPUs.",
            fix("Keep all the weights on the GPUs.", engine__offload_gb=None),
        )


def _check_engine(sheet: Worksheet, plan: ServingPlan, memory: ReplicaMemory) -> None:
    check_offload(sheet, memory)
    if plan.is_tight_fit:
        share = units.percent(memory.engine.memory_utilisation)
        text = f"The weights nearly fill each GPU, so this takes {share} of its memory, as vLLM does by default."
        sheet.find("tight_fit", "conditional", text, "Confirm that it starts, or add GPUs.")
    if runs_checkpoints_code(plan.service.model.architecture):
        sheet.remark("remote_code", "This model loads only by running code from its checkpoint.", "Review that code.")
    if memory.engine.runtime == "measured" and memory.engine.context_gb is None:
        sheet.remark(
            "graphs_not_counted",
            "The measured runtime follows vLLM 0.19 on H100s. From 0.21, CUDA graphs take a further 0.5 to 1.9 GiB.",
            "Use the budget for a quote.",
        )
    if needs_other_checkpoint(plan.service) and not plan.service.model.architecture.assumed:
        name = plan.service.weights.upper()
        sheet.remark("other_checkpoint", f"This checkpoint is not stored in {name}.", f"Serve one made in {name}.")


def _check_owned(sheet: Worksheet, plan: ServingPlan, owned: int) -> None:
    gpus = plan.gpus
    if not plan.within_owned:
        text = f"It takes {gpus:,} GPUs to run {describe(plan)}, and {owned:,} are owned."
        sheet.find("gpus_short", "insufficient", text, "Add GPUs.", *hardware_fixes(plan))
    elif plan.holds_users and gpus < owned:
        idle = f"Card {owned:,} stays" if gpus + 1 == owned else f"Cards {gpus + 1:,} to {owned:,} stay"
        sheet.remark("idle_gpus", f"{idle} idle: a replica takes {units.count(plan.shape.gpus, 'GPU')}.")


def _check_model(sheet: Worksheet, plan: ServingPlan) -> None:
    if plan.service.model.architecture.assumed:
        text = "Only a size is stated, so a typical dense shape is assumed. Real caches differ several times over."
        sheet.find("shape_assumed", "conditional", text, "Pick the model.")
        sheet.ask("serving.model", "Which model is it? Its shape sets the size of the cache.")
    check_context(sheet, plan.service)


def check_context(sheet: Worksheet, service: Service) -> None:
    model, context = service.model.architecture, service.inputs.longest_tokens
    request = "The longest request comes" if service.inputs.longest_context_tokens else "Prompt and output come"
    if not model.assumed and model.max_context and context > model.max_context:
        sheet.find(
            "context_over_limit",
            "conditional",
            f"{request} to {context:,} tokens, {context - model.max_context:,} over the model's limit of "
            f"{model.max_context:,}.",
            "Shorten them, or confirm that the model's context can be extended.",
        )


def _check_plans_benchmark(sheet: Worksheet, plan: ServingPlan) -> None:
    service, known = plan.service, plan.speed and plan.speed.calibration
    if known and not known.is_followed:  # its own finding says what became of it
        _ask_for_benchmark(sheet, "feasible", units.count(plan.shape.gpus, f"{plan.chip.name} GPU"), " beyond doubt")
    elif known and known.setup.shape != plan.shape and is_measured(service, plan.chip, plan.shape.gpus):
        carried = f"; your figure on {known.setup.shape} is carried over by the ratio of predictions"
        _ask_for_benchmark(sheet, "feasible", str(plan.shape), carried)
    else:
        _check_benchmark(sheet, service, plan.chip, plan.shape.gpus, "feasible")


def _check_benchmark(sheet: Worksheet, service: Service, chip: Chip, gpus: int, state: State) -> None:
    if is_measured(service, chip, gpus):
        return
    carried, there = "", service.measured_chip
    if service.measured and there:
        by_rule = units.show(replica_tokens_per_s(service, chip, gpus) or 0, "tokens/s")
        how = f"the ratio of predictions (bandwidth alone gives {by_rule})" if state == "feasible" else "bandwidth"
        weights = (service.measured.weights or service.weights).upper()
        source = units.count(service.measured.gpus, f"{there.name} GPU")
        carried = f" in {service.weights.upper()}" * (weights != service.weights.upper())
        carried += f"; your {weights} figure on {source} is carried over by {how}"
    elif service.inputs.measured:
        other = without_folder(service.inputs.measured.model or "", service.model)
        carried = f"; your measurement is of {other}, so it is set aside"
    _ask_for_benchmark(sheet, state, units.count(gpus, f"{chip.name} GPU"), carried)


def _ask_for_benchmark(sheet: Worksheet, state: State, replica: str, ending: str) -> None:
    sheet.find("benchmark_needed", state, f"Speed has not been measured on {replica}{ending}.", _BENCHMARK)
    sheet.ask("serving.measured", f"How many output tokens per second does this model reach on {replica}?")


def _spans_machines(sheet: Worksheet, chip: Chip, placement: Placement, state: State) -> None:
    gpus, domain = placement.gpus_per_replica, chip.link_domain_gpus or 0
    spans = f"A replica of {gpus:,} GPUs spans {round_up(gpus / placement.gpus_per_machine):,} nodes"
    if chip.gpus_per_node < domain and gpus <= domain:
        text = f"{spans}, within one {chip.link_kind} domain of {domain:,} GPUs."
        sheet.remark("replica_spans_nodes", text, "Keep each replica's nodes in one domain.")
        return
    text = f"{spans}, so it needs a fast fabric."
    sheet.find("replica_spans_nodes", state, text, "Lighter weights or a larger chip may keep it in one.")


def explain_difference(sheet: Worksheet, plan: ServingPlan, desk: Desk) -> None:
    rule, planned = desk.placement, plan.placement
    # Its count of replicas is only a starting shape until there is a benchmark, and would read as a rival answer.
    gives = rule if desk.is_sized else f"{units.count(rule.gpus_per_replica, 'GPU')} per replica"
    sheet.comparisons.append(f"The rule of thumb gives {gives}.")
    replicas_differ = desk.is_sized and rule.replicas != planned.replicas
    if plan.memory is None or not (replicas_differ or rule.gpus_per_replica != planned.gpus_per_replica):
        return
    inputs, reasons = plan.service.inputs, []
    if rule.gpus_per_replica != planned.gpus_per_replica:
        if inputs.engine.tp:
            reasons.append("the shape is stated")
        elif inputs.gpus:
            reasons.append(f"its shape serves {'the users fastest' if inputs.users else 'the most users'}")
        else:
            cache = plan.memory.cache_bytes(plan.users_per_cache) * planned.gpus_per_replica
            allowed = (desk.replica_memory_gb - desk.weights_gb) * units.GB
            reasons.append(
                f"it counts a replica's real cache, {_gb(cache)}, where the rule allows a flat {_gb(allowed)}"
            )
    if replicas_differ:
        follows = "are stated" if inputs.replicas else "fill the GPUs owned" if inputs.gpus else "follow the demand"
        reasons.append(f"its replicas {follows}, while the rule sizes for the target")
    if (
        plan.targets.names
        and plan.most_users_per_replica < plan.memory.users_that_fit
        and not plan.is_on_stated_hardware
    ):
        reasons = ["it is sized for how long each user waits, which the rule leaves out"]
    if plan.techniques and not inputs.engine.attention_dp:
        reasons = ["it uses techniques that the rule leaves out"]
    sheet.remark("differs_from_desk", f"The plan differs from the rule of thumb: {'; and '.join(reasons)}.")
