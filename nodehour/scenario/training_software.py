"""The software of a training run and its memory savers, as users name them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from nodehour.scenario.spelling import spelling_key, spellings

Stack = Literal["eager", "standard", "tuned"]
SoftwareName = Literal[Stack, "huggingface", "deepspeed", "fsdp", "unsloth", "megatron"]
Saver = Literal["chunked_loss", "offload_activations", "offload_optimiser", "offload_weights"]

SOFTWARE: dict[SoftwareName, str] = {
    "eager": "Eager",
    "standard": "Standard",
    "tuned": "Tuned",
    "huggingface": "Hugging Face Trainer",
    "deepspeed": "DeepSpeed",
    "fsdp": "FSDP",
    "unsloth": "Unsloth",
    "megatron": "Megatron",
}
SAVERS: dict[Saver, str] = {
    "chunked_loss": "Chunked loss",
    "offload_activations": "Offloaded activations",
    "offload_optimiser": "Offloaded optimiser",
    "offload_weights": "Offloaded weights",
}
_OTHER_NAMES = {
    "huggingface": ("HF", "HF Trainer", "Trainer", "Transformers", "Hugging Face Transformers", "TRL"),
    "deepspeed": ("DeepSpeed ZeRO",),
    "fsdp": ("FSDP2", "PyTorch FSDP"),
    "megatron": ("Megatron-LM", "Megatron-Core"),
    "offload_optimiser": ("offload_optimizer", "Offloaded optimizer"),
}
_MEANINGS = spellings(
    (word, name)
    for name, label in (*SOFTWARE.items(), *SAVERS.items())
    for word in (name, label, *_OTHER_NAMES.get(name, ()))
)


def _declared_name(given: Any) -> Any:
    return _MEANINGS.get(spelling_key(given), given) if isinstance(given, str) else given


Software = Annotated[SoftwareName, BeforeValidator(_declared_name)]
Savers = tuple[Annotated[Saver, BeforeValidator(_declared_name)], ...]
