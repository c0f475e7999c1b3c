"""The serving engine's settings, which decide what each GPU holds."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.scenario.fields import ANY_CASE, Count, Inputs, Quantity, Share, Switch, field

_GROUPED = ("group_size", "scale_bytes", "zero_point_bits")
USUAL_SHARE = 0.90  # of each GPU's memory
EngineName = Annotated[Literal["vllm", "sglang", "trtllm"], ANY_CASE]
ENGINES = {"vllm": "vLLM", "sglang": "SGLang", "trtllm": "TensorRT-LLM"}
KvCache = Annotated[Literal["bf16", "fp8"], ANY_CASE]
KV_CACHES = {"bf16": "BF16", "fp8": "FP8"}


class Engine(Inputs):
    name: EngineName = field(
        "vllm",
        "Engine",
        "It decides what loads, the predicted speed and the commands. Memory follows vLLM.",
        choices=ENGINES,
    )
    tp: Count | None = field(
        None,
        "Tensor parallel (TP)",
        "GPUs that share each layer. Chosen for you if not stated.",
        unit="GPUs",
        limits=(1, 1_024),
    )
    pp: Count | None = field(
        None,
        "Pipeline stages (PP)",
        "Groups of GPUs that each hold some layers. Chosen for you if not stated.",
        limits=(1, 1_024),
    )
    attention_dp: Switch = field(
        False,
        "Data-parallel attention",
        "For a mixture of experts: each GPU holds all of the attention weights and the cache of its own users only.",
    )
    memory_utilisation: Share = field(
        USUAL_SHARE,
        "Memory utilisation",
        "The share of each GPU's memory that the engine may take. If not stated, it is 80% of unified memory, and "
        "92% where the weights nearly fill the GPUs that you state.",
        limits=(0.05, 1),
        slider=(0.5, 1),
    )
    kv_cache: KvCache | None = field(
        None,
        "KV cache",
        "The precision of the cache. BF16, unless the checkpoint declares FP8, as NVIDIA's NVFP4 ones do.",
        choices=KV_CACHES,
    )
    kv_scales: Annotated[Literal["tensor", "head", "group"], ANY_CASE] = field(
        "tensor",
        "KV scales",
        "How often a quantised cache stores a scale. Match the engine; vLLM keeps one for each tensor.",
        choices={"tensor": "Per tensor", "head": "Per head", "group": "Per group"},
    )
    kv_group_size: Count = field(
        128, "KV group", "Cached values that share one scale.", unit="values", limits=(1, 65_536)
    )
    windows: Annotated[Literal["capped", "uncapped"], ANY_CASE] = field(
        "capped",
        "Windowed layers",
        "Capped is steady decoding. Uncapped is the safe bound, for an engine that keeps every token.",
        choices={"capped": "Capped", "uncapped": "Uncapped"},
    )
    block_tokens: Count = field(
        16, "KV block", "The cache is handed out in blocks of this size.", unit="tokens", limits=(1, 65_536)
    )
    block_entry_bytes: Count = field(
        8, "Block table entry", "A cautious 8 by default; vLLM uses 4.", unit="bytes", limits=(1, 1_024)
    )
    group_size: Count | None = field(
        None,
        "Weight group",
        "Quantised weights that share one scale. The format's own if not stated.",
        unit="values",
        limits=(1, 1e6),
    )
    scale_bytes: Count | None = field(None, "Scale", "The size of each group's scale.", unit="bytes", limits=(0, 16))
    zero_point_bits: Count | None = field(
        None, "Zero point", "The size of each group's zero point.", unit="bits", limits=(0, 64)
    )
    metadata_share: Share | None = field(
        None,
        "Manual metadata",
        "Scales and zero points as a share of the quantised weights, in place of groups.",
        limits=(0, 1),
    )
    runtime: Annotated[Literal["budget", "measured"], ANY_CASE] = field(
        "budget",
        "Runtime memory",
        "A planning budget that errs on the safe side, or the figures fitted to vLLM's start-up logs.",
        choices={"budget": "Budget", "measured": "Measured"},
    )
    context_gb: Quantity | None = field(
        None,
        "Manual context",
        "Your own figure for the CUDA or ROCm context on each GPU.",
        unit="GB",
        limits=(0, 1_000),
    )
    nccl_channels: Count = field(32, "NCCL channels", "Channels between the GPUs of a replica.", limits=(0, 1_024))
    nccl_buffers: Count = field(15, "NCCL buffers per channel", "Buffers that each channel holds.", limits=(0, 1_024))
    nccl_buffer_mib: Quantity = field(4, "NCCL buffer", "The size of each buffer.", unit="MiB", limits=(0, 4_096))
    batch_tokens: Count | None = field(
        None,
        "Largest batch",
        "The most tokens in one engine step. vLLM's default for the chip if not stated.",
        unit="tokens",
        limits=(1, 1e7),
    )
    batch_sequences: Count | None = field(
        None,
        "Sequences per batch",
        "Sequences that the logits buffer is sized for. vLLM's default for the chip if not stated.",
        limits=(1, 1e6),
    )
    tensor_buffers_gb: Quantity | None = field(
        None,
        "Manual tensor buffers",
        "Your own figure for activations and logits on each GPU.",
        unit="GB",
        limits=(0, 1_000),
    )
    reserved_gb: Quantity = field(
        0,
        "NIM or Triton reservation",
        "GPU memory kept for serving software. A licence takes none.",
        unit="GB",
        limits=(0, 1_000),
    )
    offload_gb: Quantity = field(
        0, "Offload", "Weights that each GPU leaves in host RAM. This slows decoding.", unit="GB", limits=(0, 10_000)
    )

    @model_validator(mode="after")
    def _one_kind_of_metadata(self) -> Self:
        grouped = [name for name in _GROUPED if self.stated(name)]
        if grouped and self.metadata_share is not None:
            raise InputError("metadata_share", f"got it beside {grouped[0]}; accepted: a share or groups, never both")
        return self
