"""Training memory, written down as lines."""

from functools import partial

from nodehour.result.rules import Chapter
from nodehour.result.summary import Basis, Rows
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.training import METHODS, Training
from nodehour.scenario.training_software import SAVERS
from nodehour.text import units
from nodehour.text.units import GB, SHARE
from nodehour.training.frameworks import savers_in_use
from nodehour.training.job import layout_problem
from nodehour.training.layout import memory
from nodehour.training.layout.fit import can_hold
from nodehour.training.layout.offload import STATE_BUFFER_FACTOR, HostMemory, host_memory
from nodehour.training.layout.search import LayoutChoice, search
from nodehour.training.layout.setup import trained_parameters
from nodehour.training.run import TrainingRun

MEMORY = Chapter(
    "training_memory",
    "Training memory",
    "The peak on the busiest GPU. ZeRO stages 1, 2 and 3 share out the optimiser, then the gradients, then the "
    "weights among the GPUs that hold the same part of the model. Attention is flash attention, and TP splits the "
    "sequence too. In a pipeline, the first stage's activations and the last stage's logits both count, to be safe.",
)
_ZERO, _KORTHIKANTI = "https://arxiv.org/abs/1910.02054", "https://arxiv.org/abs/2205.05198"
_ADAPTERS = MEMORY.rule(
    "adapter_parameters", "Adapter parameters", "parameters", "{rank} × {widths:inputs and outputs of their matrices}"
)
_STATE = MEMORY.rule(
    "state_total_gb",
    "Training state, one copy",
    "GB",
    "{trained:parameters} × ({weights} + {gradients} + {optimiser:optimiser bytes}) ÷ 1e9",
    source=_ZERO,
)
_ADAPTER_STATE = MEMORY.variant(
    _STATE,
    "({parameters} × {frozen:frozen bytes}"
    " + {trained:adapter parameters} × ({weights} + {gradients} + {optimiser})) ÷ 1e9",
    when="LoRA or QLoRA",
    note="Frozen weights take 2 bytes; QLoRA holds the layers' matrices in 0.516, scales included.",
)
_WEIGHTS = MEMORY.rule(
    "weights_gb",
    "Weights",
    "GB",
    "({weight_parameters:parameters held} × {weight_bytes:bytes each} + {gathered_bytes:gathered layers}) ÷ 1e9",
    source=_ZERO,
    note="Under ZeRO-3, or with offloaded weights, the layer in use and the next are gathered whole. "
    "Eager software gathers the embedding and the head too.",
)
_OPTIMISER = MEMORY.rule(
    "optimiser_gb",
    "Optimiser",
    "GB",
    "{optimiser_parameters:parameters held} × {optimiser:bytes each} ÷ 1e9",
    source=_ZERO,
)
_LOGITS = MEMORY.rule(
    "logits_gb",
    "Logits",
    "GB",
    "{loss_tokens:tokens in the loss at once} × {vocabulary} × {logit_bytes:bytes per logit} ÷ 1e9",
    note="14 bytes for eager software, 10 for standard and 4 for tuned, over all the copies that the loss makes, "
    "and 2 more where the model caps its logits. A chunked loss takes an eighth of the tokens, or 4 GiB, at a time.",
)
_ACTIVATIONS = MEMORY.rule(
    "activations_gb",
    "Activations",
    "GB",
    "({tokens:tokens per GPU} × {layers_held} × {kept_bytes:bytes kept per layer}"
    " + {cast_bytes:weights in a second precision}) ÷ 1e9"
    " + max(0, {tokens:tokens per GPU} × {backward_bytes:bytes to differentiate one layer} ÷ 1e9 − {logits})",
    source=_KORTHIKANTI,
    note="Selective recompute keeps half of a layer's activations, and full recompute only its input. "
    "Offloading leaves two layers' worth. Eager QLoRA keeps the input in FP32, unless it is sharded or pure BF16.",
)
_GRADIENTS = MEMORY.rule(
    "gradients_gb",
    "Gradients",
    "GB",
    "max({accumulated:gradients accumulated},"
    " {all_gradients} + {scratch:the step's scratch} − {activations} − {logits}) + {buckets:DeepSpeed's buckets}",
    source=_ZERO,
    note="With one micro-batch per step nothing is accumulated, so the gradients take the room that activations free.",
)
_RUNTIME = MEMORY.rule(
    "runtime_gb",
    "Runtime",
    "GB",
    "{context} + {nccl:NCCL} + {slack:allocator's slack} × {tensors:the other parts}",
    note="The slack assumes PYTORCH_ALLOC_CONF=expandable_segments:True. Without it, a run can need over 20% more.",
)
_PEAK = MEMORY.rule(
    "peak_gb",
    "Peak per GPU",
    "GB",
    "{weights} + {gradients} + {optimiser} + {activations} + {logits} + {runtime}",
)
_HOST = MEMORY.rule(
    "offload_gb",
    "Offloaded to host RAM, per GPU",
    "GB",
    "({weights} + {gradients} + {optimiser}) × {buffers:allowance for buffers} + {activations}",
    when="a saver offloads",
    note="The allowance is that of DeepSpeed's own estimator. Gradients follow the optimiser to the host.",
)
USED = MEMORY.rule("share_used", "Memory used", SHARE, "{peak} ÷ {capacity}", note="Above 85%, the run is conditional.")


def add_state(sheet: Worksheet, run: TrainingRun) -> None:
    inputs, setup = run.job.inputs, run.problem.setup
    shape, _, recipe = setup
    sheet.echo(inputs, "state_format", "precision", "stack")
    if savers := savers_in_use(inputs):
        named = ", ".join(SAVERS[saver] for saver in savers)
        sheet.assume("training.savers", field_spec(Training, "savers").label, named, "", inputs.basis("savers"))
    if not recipe.trains_all:
        sheet.echo(inputs, "lora_rank", "lora_targets")
        sheet.add(_ADAPTERS, recipe.adapter_parameters, rank=inputs.lora_rank, widths=shape.adapter_parameters_per_rank)
    sheet.add(
        _STATE if recipe.trains_all else _ADAPTER_STATE,
        run.job.state_bytes / GB,
        parameters=shape.parameters,
        frozen=recipe.frozen_bytes,
        trained=trained_parameters(shape, recipe),
        weights=recipe.weight_bytes,
        gradients=recipe.gradient_bytes,
        optimiser=recipe.optimiser_bytes,
    )


def add_memory(sheet: Worksheet, run: TrainingRun, layout: LayoutChoice) -> None:
    shape, hardware, recipe = setup = run.problem.setup
    terms = {name: float(term) for name, term in memory.memory_terms(setup, layout.split)._asdict().items()}
    gb = {name: float(part) / GB for name, part in layout.memory._asdict().items()}
    peak, capacity = float(layout.memory.total) / GB, hardware.memory_bytes / GB
    gradients = terms["gradient_parameters"] * recipe.gradient_bytes / GB
    working = terms | {
        "optimiser": recipe.optimiser_bytes,
        "vocabulary": shape.vocabulary,
        "logits": gb["logits"],
        "activations": gb["activations"],
        "accumulated": gradients * terms["accumulates"],
        "all_gradients": gradients,
        "scratch": terms["step_bytes"] / GB,
        "buckets": terms["bucket_bytes"] / GB,
        "context": memory.CONTEXT_BYTES / GB,
        "nccl": memory.NCCL_BYTES / GB if run.gpus > 1 else 0,
        "slack": memory.ALLOCATOR_SLACK,
        "tensors": float(layout.memory.tensors) / GB,
    }
    rules = (_WEIGHTS, _GRADIENTS, _OPTIMISER, _ACTIVATIONS, _LOGITS, _RUNTIME)
    for rule, part in zip(rules, gb.values(), strict=True):
        sheet.add(rule, part, "calculated", "", **working)
    sheet.add(_PEAK, peak, "calculated", "", **gb)
    basis: Basis = "stated" if run.chip.checked == "user" else "default"
    sheet.look_up("training_memory.capacity_gb", "Memory that a GPU offers", capacity, "GB", run.chip.source, basis)
    sheet.add(USED, peak / capacity, peak=peak, capacity=capacity)
    sheet.tables["memory"] = partial(_memory_rows, run, layout)
    if recipe.offloads:
        host = host_memory(setup, layout.split)
        parts = {name: float(part) / GB for name, part in host._asdict().items()}
        sheet.add(_HOST, float(host.total) / GB, "calculated", "", buffers=STATE_BUFFER_FACTOR, **parts)
        sheet.tables["offload"] = partial(_offload_rows, host)


def _offload_rows(host: HostMemory) -> Rows:
    parts = {name.capitalize(): float(size) / GB for name, size in (host._asdict() | {"buffers": host.buffers}).items()}
    return [
        {"name": name, "amount": gb, "text": f"{units.figure(gb, 3)} GB", "chosen": name != "Buffers"}
        for name, gb in parts.items()
        if gb
    ]


def _memory_rows(run: TrainingRun, layout: LayoutChoice) -> Rows:
    """Returns each method's memory on these GPUs, and the chosen method's without its savers.

    A method that does not fit the run's layout is shown on one that it does fit, if there is one.
    """
    rows, inputs = [], run.job.inputs
    bars = {}
    for method, name in METHODS.items():
        problem = layout_problem(run.job.with_inputs(method=method), run.chip, run.peak_tflops)
        bars[name] = memory.peak_memory(problem.setup, layout.split)
        if bars[name].total > run.chip.visible_bytes and can_hold(problem, run.gpus):
            bars[name] = own.memory if (own := search(problem, run.gpus).best) else bars[name]
    if savers_in_use(inputs):
        setup = run.problem.setup._replace(recipe=run.job.recipe_with(()))
        bars[f"{METHODS[inputs.method]}, no savers"] = memory.peak_memory(setup, layout.split)
    for name, parts in bars.items():
        rows += [
            {
                "bar": name,
                "part": part.capitalize(),
                "order": order,
                "gb": float(size) / GB,
                "total_gb": float(parts.total) / GB,
                "capacity_gb": run.chip.visible_bytes / GB,
                "chosen": name == METHODS[inputs.method],
            }
            for order, (part, size) in enumerate(parts._asdict().items())
        ]
    return rows
