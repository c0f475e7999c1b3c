"""The inputs of a serving deployment."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.scenario.engine import ENGINES, KV_CACHES, Engine, EngineName, KvCache
from nodehour.scenario.fields import ANY_CASE, Count, Day, Inputs, Quantity, Share, Text, field
from nodehour.scenario.presets import INSTANT, PRESETS, PresetName
from nodehour.scenario.workload import MAX_GPUS, Workload

Weights = Literal["bf16", "fp8", "int8", "int4", "nvfp4", "mxfp4"]
_WEIGHTS = {"bf16": "BF16", "fp8": "FP8", "int8": "INT8", "int4": "INT4", "nvfp4": "NVFP4", "mxfp4": "MXFP4"}
PRESET_FIELDS = ("prompt_tokens", "output_tokens", "shared_prefix_tokens")
_MAX_CONTEXT = 100_000_000


class Measured(Inputs):
    """A benchmark of one replica. What it does not state of its workload and precision is the scenario's."""

    tokens_per_s: Quantity = field(
        ..., "Measured speed", "Output tokens a second from one replica.", unit="tokens/s", limits=(0.01, 1e8)
    )
    chip: Text = field(..., "Measured on", "The chip that the benchmark ran on.")
    gpus: Count = field(
        ..., "GPUs measured", "The GPUs in the replica that was measured.", unit="GPUs", limits=(1, 4_096)
    )
    model: Text | None = field(None, "Model measured", "The measurement is set aside while another model is chosen.")
    weights: Annotated[Weights, ANY_CASE] | None = field(
        None, "Weights measured", "The precision of the weights in the benchmark.", choices=_WEIGHTS
    )
    kv_cache: KvCache | None = field(
        None, "KV cache measured", "The precision of the cache in the benchmark.", choices=KV_CACHES
    )
    engine: EngineName | None = field(None, "Engine measured", "The engine in the benchmark.", choices=ENGINES)
    users: Count | None = field(
        None, "Users measured", "Requests in flight at once in the benchmark.", unit="users", limits=(1, 10_000_000)
    )
    prompt_tokens: Count | None = field(
        None, "Prompt measured", "The benchmark's mean prompt.", unit="tokens", limits=(1, _MAX_CONTEXT)
    )
    output_tokens: Count | None = field(
        None, "Output measured", "The benchmark's mean reply.", unit="tokens", limits=(1, _MAX_CONTEXT)
    )
    shared_prefix_tokens: Count | None = field(
        None,
        "Prefix measured",
        "The start that the benchmark's prompts shared. None, if only its prompt is stated.",
        unit="tokens",
        limits=(0, _MAX_CONTEXT),
    )
    first_token_ms: Quantity | None = field(
        None, "First token measured", "The benchmark's mean time to first token.", unit="ms", limits=(0.01, 1e8)
    )
    token_ms: Quantity | None = field(
        None, "Token time measured", "The benchmark's mean time per output token.", unit="ms", limits=(0.001, 1e7)
    )


class Serving(Workload):
    name: Text | None = field(None, "Name", "What to call this workload, where the deal serves several.")
    weights: Annotated[Weights, ANY_CASE] | None = field(
        None,
        "Weights",
        "The precision the weights are served in. The checkpoint's own, or else BF16, if not stated.",
        choices=_WEIGHTS,
    )
    headroom: Share = field(
        0.30,
        "Headroom",
        "The rule of thumb's allowance for KV cache and runtime, on top of the weights.",
        limits=(0, 10),
        slider=(0, 1.5),
    )
    target_tokens_per_s: Quantity | None = field(
        None,
        "Target throughput",
        "Output tokens a second, over all users together.",
        unit="tokens/s",
        limits=(0.01, 1e10),
        slider=(10, 1e6),
    )
    measured: Measured | None = field(None, "Measurement", "A benchmark of one replica of this model.")
    users: Count | None = field(
        None,
        "Users at once",
        "Requests being answered at the same moment, which is far fewer than people with access.",
        unit="users",
        limits=(1, 10_000_000),
        slider=(1, 10_000),
    )
    preset: Annotated[PresetName, ANY_CASE] | None = field(
        None,
        "Workload",
        "Typical lengths for the prompt, output and shared prefix. Any that you state win.",
        choices={name: preset.label for name, preset in PRESETS.items()},
    )
    prompt_tokens: Count = field(
        1_000,
        "Prompt",
        "Tokens going in: instructions, history and documents. A page of English is about 650.",
        unit="tokens",
        limits=(1, _MAX_CONTEXT),
        slider=(100, 1_000_000),
    )
    output_tokens: Count = field(
        500,
        "Output",
        "Tokens in a reply, reasoning included.",
        unit="tokens",
        limits=(1, _MAX_CONTEXT),
        slider=(10, 100_000),
    )
    shared_prefix_tokens: Count = field(
        0,
        "Shared prefix",
        "The start of the prompt that is the same for everyone, and so is cached once.",
        unit="tokens",
        limits=(0, _MAX_CONTEXT),
    )
    response: Annotated[Literal["any", "instant"], ANY_CASE] = field(
        "any",
        "Speed target",
        "Instant is a first token within 1 s, then 30 tokens/s for each user. Any target that you state wins.",
        choices={"any": "None", "instant": "Instant"},
    )
    first_token_s: Quantity | None = field(
        None,
        "First token within",
        "The mean wait for a reply to begin. The slowest requests wait longer.",
        unit="s",
        limits=(0.001, 100_000),
    )
    user_tokens_per_s: Quantity | None = field(
        None,
        "Speed for each user",
        "Output tokens a second that each user should see.",
        unit="tokens/s",
        limits=(0.01, 100_000),
    )
    replicas: Count | None = field(
        None, "Replicas", "Fix the number of copies of the model.", unit="replicas", limits=(1, 1_000_000)
    )
    redundancy: Annotated[Literal["none", "replica", "server"], ANY_CASE] = field(
        "none",
        "Able to lose",
        "Spare replicas, so that the users and targets are still met after a failure.",
        choices={"none": "Nothing", "replica": "A replica", "server": "A whole server"},
    )
    gpus: Count | None = field(
        None,
        "GPUs owned",
        "GPUs already in hand. The plan then says what fits on them.",
        unit="GPUs",
        limits=(1, MAX_GPUS),
        slider=(1, 1_024),
    )
    gpus_per_machine: Count | None = field(
        None,
        "GPUs a machine",
        "How many GPUs each machine holds, if not the chip's usual node.",
        unit="GPUs",
        limits=(1, 1_024),
    )
    duty_cycle: Share = field(
        0.25,
        "Duty cycle",
        "The load averaged over nights and weekends too, as a share of the busiest hour's. It sets the cost a token.",
        limits=(0.0001, 1),
        slider=(0.01, 1),
    )
    engine: Engine = field(Engine(), "Engine", "How the engine is set up.")
    term: Text | None = field(None, "Term", "How long the GPUs are reserved for.")
    start: Day | None = field(None, "Start", "The first day of the term.")

    @model_validator(mode="after")
    def _preset_gives_defaults(self) -> Self:
        if self.preset:
            # Written past pydantic's bookkeeping, so that these stay "not stated".
            for name in PRESET_FIELDS:
                if not self.stated(name):
                    self.__dict__[name] = getattr(PRESETS[self.preset], name)
            if not self.stated("shared_prefix_tokens"):
                self.__dict__["shared_prefix_tokens"] = min(self.shared_prefix_tokens, self.prompt_tokens // 2)
        return self

    @model_validator(mode="after")
    def _instant_gives_targets(self) -> Self:
        if self.response == "instant":
            self.__dict__.update({name: target for name, target in INSTANT.items() if not self.stated(name)})
        return self

    @model_validator(mode="after")
    def _prefix_within_prompt(self) -> Self:
        if self.shared_prefix_tokens > self.prompt_tokens:
            raise InputError(
                "shared_prefix_tokens",
                f"got {self.shared_prefix_tokens:,}; accepted: up to the prompt's {self.prompt_tokens:,} tokens",
            )
        return self
