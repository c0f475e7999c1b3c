"""What each named framework means for a run: its kernels, the layouts that it offers and its savers."""

from typing import NamedTuple

from nodehour.scenario.training import METHODS, Method, Training
from nodehour.scenario.training_software import SAVERS, Saver, SoftwareName, Stack
from nodehour.training.layout.candidates import SearchSpace
from nodehour.training.layout.split import FULL, NO_RECOMPUTE


class Framework(NamedTuple):
    """A framework offers what its starting configuration can express. A kind of stack offers everything."""

    stack: Stack
    space: SearchSpace = SearchSpace()
    savers: tuple[Saver, ...] = tuple(SAVERS)
    built_in_savers: tuple[Saver, ...] = ()
    methods: tuple[Method, ...] = ("full", "lora", "qlora")


_WHOLE_LAYERS = (NO_RECOMPUTE, FULL)
_UNSLOTH_SAVERS: tuple[Saver, ...] = ("chunked_loss", "offload_activations")
# The Trainer shards through DeepSpeed, and DeepSpeed is mostly run on the Trainer's model code.
_TRAINER = Framework("eager", SearchSpace(splits_model=False, recomputes=_WHOLE_LAYERS))
FRAMEWORKS: dict[SoftwareName, Framework] = {
    "eager": Framework("eager"),
    "standard": Framework("standard"),
    "tuned": Framework("tuned"),
    "huggingface": _TRAINER,
    "deepspeed": _TRAINER,
    "fsdp": Framework("standard", SearchSpace(splits_model=False, zero_stages=(2, 3), recomputes=_WHOLE_LAYERS)),
    "unsloth": Framework(
        "tuned", SearchSpace(splits_model=False, zero_stages=(0,), recomputes=(FULL,)), _UNSLOTH_SAVERS, _UNSLOTH_SAVERS
    ),
    "megatron": Framework(
        "standard", SearchSpace(zero_stages=(1,), recomputes=_WHOLE_LAYERS), ("offload_optimiser",), methods=("full",)
    ),
}


def savers_in_use(inputs: Training) -> tuple[Saver, ...]:
    """Returns the stated savers and the framework's own, each once and in the declared order."""
    return tuple(saver for saver in SAVERS if saver in inputs.savers + FRAMEWORKS[inputs.stack].built_in_savers)


def search_space(inputs: Training) -> SearchSpace:
    """Returns the framework's layouts, less those that the savers rule out."""
    space, savers = FRAMEWORKS[inputs.stack].space, savers_in_use(inputs)
    if "offload_activations" in savers:  # frameworks offload the layers' inputs, and work the rest out again
        space = space._replace(recomputes=(FULL,))
    if "offload_weights" in savers:  # weights are streamed by the code that gathers them
        space = space._replace(zero_stages=(3,))
    return space


def beyond_framework(inputs: Training) -> list[str]:
    """Returns the stated settings that the named framework does not offer, in words."""
    framework, layout = FRAMEWORKS[inputs.stack], inputs.layout
    beyond = [SAVERS[saver].lower() for saver in savers_in_use(inputs) if saver not in framework.savers]
    if inputs.method not in framework.methods:
        beyond.append(METHODS[inputs.method])
    if not framework.space.splits_model:
        beyond += [name.upper() for name in ("tp", "cp", "pp", "ep") if (getattr(layout, name) or 1) > 1]
        beyond += ["selective recompute"] * (layout.recompute == "selective")
        if layout.zero_stage and layout.zero_stage not in framework.space.zero_stages:
            beyond.append(f"ZeRO-{layout.zero_stage}")
        elif layout.zero_stage not in (None, 3) and "offload_weights" in inputs.savers:
            beyond.append("offloaded weights without ZeRO-3")
    if inputs.stack == "fsdp" and ("offload_optimiser" in inputs.savers) != ("offload_weights" in inputs.savers):
        beyond.append("offloading only one of the optimiser and the weights")
    return beyond
