"""The inputs of a serving deployment."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour import units
from nodehour.errors import InputError
from nodehour.rounding import round_up
from nodehour.scenario.demand import MONTHLY_FIELDS, Demand
from nodehour.scenario.engine import ENGINES, KV_CACHES, Engine, EngineName, KvCache
from nodehour.scenario.fields import ANY_CASE, Count, Day, Inputs, Quantity, Share, Text, about, field
from nodehour.scenario.presets import INSTANT, PRESETS, PresetName
from nodehour.scenario.workload import MAX_GPUS, Workload

Weights = Literal["bf16", "fp8", "int8", "int4", "nvfp4", "mxfp4"]
_WEIGHTS = {"bf16": "BF16", "fp8": "FP8", "int8": "INT8", "int4": "INT4", "nvfp4": "NVFP4", "mxfp4": "MXFP4"}
PRESET_FIELDS = ("prompt_tokens", "output_tokens", "shared_prefix_tokens")
RETRIEVAL_FIELDS = ("embedder_gb", "reranker_gb")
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


class Serving(Demand, Workload, defer_build=False):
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
    embedder_gb: Quantity | None = field(
        None,
        "Embedder",
        "GPU memory kept beside each replica for the model that turns questions into vectors.",
        unit="GB",
        limits=(0, 1_000),
    )
    reranker_gb: Quantity | None = field(
        None,
        "Reranker",
        "GPU memory kept beside each replica for the model that orders the passages found.",
        unit="GB",
        limits=(0, 1_000),
    )
    engine: Engine = field(Engine(), "Engine", "How the engine is set up.")
    term: Text | None = field(None, "Term", "How long the GPUs are reserved for.")
    start: Day | None = field(None, "Start", "The first day of the term.")

    @property
    def context_tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    @property
    def retrieval_gb(self) -> float:
        return (self.embedder_gb or 0) + (self.reranker_gb or 0)

    @property
    def length_from_ratio(self) -> str | None:
        """The length that follows from the month's tokens in and out."""
        free = (name for name in ("prompt_tokens", "output_tokens") if not self.stated(name))
        return next(free, None) if self.input_tokens_per_month and self.output_tokens_per_month else None

    @property
    def pace(self) -> tuple[float, float]:
        """The wait for a first token, and the tokens a second after it, that turn requests into users at once."""
        return self.first_token_s or INSTANT["first_token_s"], self.user_tokens_per_s or INSTANT["user_tokens_per_s"]

    @property
    def peak_requests_per_s(self) -> float | None:
        """Where the demand is a rate of requests, which keep coming however slow the replies are."""
        if self.is_monthly:
            return self.at_peak(self.requests_per_month(self.prompt_tokens, self.output_tokens))
        busy = self.staff and self.staff_rule == "busy" and not self.stated("users")
        return self.busy_requests_per_s if busy else None

    def _imply(self, name: str, value: float) -> None:
        """Written past pydantic's bookkeeping, so that it stays "not stated"."""
        if self.stated(name):
            return
        field = about(Serving, name)
        if field.limits and value > field.limits[1]:
            cause = next(each for each in ("staff", *MONTHLY_FIELDS) if self.stated(each))
            comes_to = f"{units.compact(value)} {field.unit} for {name}"
            raise InputError(cause, f"it comes to {comes_to}; accepted: up to {units.compact(field.limits[1])}")
        self.__dict__[name] = value

    @model_validator(mode="after")
    def _lengths_follow_preset_and_month(self) -> Self:
        if self.preset:
            for name in PRESET_FIELDS:
                self._imply(name, getattr(PRESETS[self.preset], name))
        if self.input_tokens_per_month and self.output_tokens_per_month:
            ratio = self.input_tokens_per_month / self.output_tokens_per_month
            if self.stated("prompt_tokens"):
                self._imply("output_tokens", round_up(self.prompt_tokens / ratio))
            else:
                self._imply("prompt_tokens", round_up(self.output_tokens * ratio))
        self._imply("shared_prefix_tokens", min(self.shared_prefix_tokens, self.prompt_tokens // 2))
        return self

    @model_validator(mode="after")
    def _instant_gives_targets(self) -> Self:
        if self.response == "instant":
            self.__dict__.update({name: target for name, target in INSTANT.items() if not self.stated(name)})
        return self

    @model_validator(mode="after")
    def _demand_gives_users(self) -> Self:
        if self.staff or self.is_monthly:
            first_token_s, tokens_per_s = self.pace
            self._imply("request_s", round_up(first_token_s + self.output_tokens / tokens_per_s))
            rate = self.peak_requests_per_s
            self._imply("users", self.in_flight(rate) if rate else self.light_users)
            if rate:
                self._imply("target_tokens_per_s", rate * self.output_tokens)
        return self

    @model_validator(mode="after")
    def _prefix_within_prompt(self) -> Self:
        if self.shared_prefix_tokens > self.prompt_tokens:
            raise InputError(
                "shared_prefix_tokens",
                f"got {self.shared_prefix_tokens:,}; accepted: up to the prompt's {self.prompt_tokens:,} tokens",
            )
        return self
