"""The inputs of a serving deployment."""

from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.scenario.demand import FIELDS_OF_RULE, DemandInputs
from nodehour.scenario.engine import ENGINES, KV_CACHES, Engine, EngineName, KvCache
from nodehour.scenario.fields import ANY_CASE, Count, Day, Inputs, Quantity, Share, Switch, Text, field
from nodehour.scenario.presets import (
    CHAT_DAY,
    NO_TARGETS,
    PRESETS,
    RESPONSES,
    PresetName,
    ResponseName,
    Usage,
    UsageName,
    WorkingDay,
)
from nodehour.scenario.request_log import RequestLog
from nodehour.scenario.techniques import MOST_DRAFTS, TechniqueInputs
from nodehour.scenario.workload import MAX_GPUS, ModelOnChip
from nodehour.text import units
from nodehour.text.hours import ALL_DAY, NIGHT, OFFICE_HOURS
from nodehour.text.rounding import round_up

Weights = Literal["bf16", "fp8", "int8", "int4", "nvfp4", "mxfp4"]
_WEIGHTS = {"bf16": "BF16", "fp8": "FP8", "int8": "INT8", "int4": "INT4", "nvfp4": "NVFP4", "mxfp4": "MXFP4"}
PRESET_FIELDS = ("prompt_tokens", "output_tokens", "cache_hit_rate", "prompt_spread")
PERCENTILES = {"mean": None, "p50": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99}
RETRIEVAL_FIELDS = ("embedder_gb", "reranker_gb")
_MAX_CONTEXT = 100_000_000
MAX_OTHER_LOADS = 24


class MeasuredLoad(Inputs):
    """The same benchmark at another load."""

    users: Count = field(..., "Users", "Requests in flight at once.", unit="users", limits=(1, 10_000_000))
    tokens_per_s: Quantity = field(..., "Speed", "Output tokens per second.", unit="tokens/s", limits=(0.01, 1e8))
    token_ms: Quantity | None = field(
        None, "Token time", "The mean time per output token.", unit="ms", limits=(0.001, 1e7)
    )


class MeasuredServing(Inputs):
    """A benchmark of one replica. What it does not state of its workload and precision is the scenario's."""

    tokens_per_s: Quantity = field(
        ..., "Measured speed", "Output tokens per second from one replica.", unit="tokens/s", limits=(0.01, 1e8)
    )
    chip: Text = field(..., "Measured on", "The chip that the benchmark ran on.")
    gpus: Count = field(
        ..., "GPUs measured", "The GPUs in the replica that was measured.", unit="GPUs", limits=(1, 4_096)
    )
    pp: Count | None = field(
        None,
        "Pipeline stages measured",
        "How many stages those GPUs were split into. If not stated, they are taken to have the scenario's shape.",
        limits=(1, 4_096),
    )
    attention_dp: Switch = field(False, "Attention DP measured", "With the stages stated, whether it was on.")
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
    static_batch: Switch | None = field(
        None, "One static batch", "The benchmark's requests all started together, and no others followed."
    )
    draft_tokens: Count | None = field(
        None, "Drafts measured", "The tokens that the benchmark drafted in each step.", limits=(0, MOST_DRAFTS)
    )
    other_loads: tuple[MeasuredLoad, ...] = field(
        (), "Other loads", "More runs of this benchmark, which are only charted.", most=MAX_OTHER_LOADS
    )


class Serving(TechniqueInputs, DemandInputs, ModelOnChip, defer_build=False):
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
        "Output tokens per second, over all users together.",
        unit="tokens/s",
        limits=(0.01, 1e10),
        slider=(10, 1e6),
    )
    measured: MeasuredServing | None = field(None, "Measurement", "A benchmark of one replica of this model.")
    request_log: RequestLog | None = field(
        None, "Request log", "What a log of real requests came to. An input that equals its figure is marked measured."
    )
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
        "Use case",
        "Typical lengths, cache hits, speed targets and daily use. Any that you state win.",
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
    cache_hit_rate: Share = field(
        0,
        "Cache hits",
        "The share of prompt tokens found in the cache from an earlier request, and so not read again.",
        limits=(0, 1),
    )
    prompt_spread: Share = field(
        0.5,
        "Prompt spread",
        "How far prompts' lengths vary: their standard deviation, as a share of the mean. It lengthens queues.",
        limits=(0, 3),
    )
    longest_context_tokens: Count | None = field(
        None,
        "Longest request",
        "Its prompt and output together. It must fit a replica, and sets the engine's length limit.",
        unit="tokens",
        limits=(2, 2 * _MAX_CONTEXT),
    )
    response: Annotated[ResponseName, ANY_CASE] = field(
        "any",
        "Speed target",
        "Comfortable is a first token within 2 s, then 20 tokens/s per user. Instant is 1 s and 30 tokens/s. If not "
        "stated, the use case's own targets hold. Any target that you state wins.",
        choices={"any": "None", "comfortable": "Comfortable", "instant": "Instant"},
    )
    percentile: Annotated[Literal["mean", "p50", "p90", "p95", "p99"], ANY_CASE] = field(
        "mean",
        "Targets hold at",
        "At p95, 95 requests in 100 must meet the targets. At the mean, some are a good deal slower.",
        choices={name: name.replace("mean", "Mean") for name in PERCENTILES},
    )
    confidence: Annotated[Literal["expected", "cautious"], ANY_CASE] = field(
        "expected",
        "Buy",
        "The expected count is as likely too high as too low. The cautious one is the top of its 80% range.",
        choices={"expected": "Expected count", "cautious": "Cautious count"},
    )
    first_token_s: Quantity | None = field(
        None,
        "First token within",
        "The wait for a reply to begin (TTFT), at the chosen percentile.",
        unit="s",
        limits=(0.001, 100_000),
    )
    user_tokens_per_s: Quantity | None = field(
        None,
        "Speed per user",
        "Output tokens per second that each user should see.",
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
        "GPUs in hand, or that a budget pays for. The plan then says what fits on them.",
        unit="GPUs",
        limits=(1, MAX_GPUS),
        slider=(1, 1_024),
    )
    gpus_per_machine: Count | None = field(
        None,
        "GPUs per machine",
        "How many GPUs each machine holds, if not the chip's usual node.",
        unit="GPUs",
        limits=(1, 1_024),
    )
    duty_cycle: Share = field(
        0.25,
        "Duty cycle",
        "The load averaged over nights and weekends too, as a share of the busiest hour's. It sets the cost per token.",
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

    def basis(self, name: str) -> Literal["stated", "default", "measured"]:
        is_measured = (
            self.request_log and self.stated(name) and self.request_log.as_inputs.get(name) == getattr(self, name)
        )
        return "measured" if is_measured else super().basis(name)

    @property
    def context_tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    @property
    def longest_tokens(self) -> int:
        """Returns the length of the longest request, which a replica must be able to hold."""
        return self.longest_context_tokens or self.context_tokens

    @property
    def cached_tokens(self) -> int:
        """Returns the tokens of a prompt that skip prefill. Its last token never does."""
        return min(
            max(self.shared_prefix_tokens, round(self.cache_hit_rate * self.prompt_tokens)), self.prompt_tokens - 1
        )

    @property
    def retrieval_gb(self) -> float:
        return (self.embedder_gb or 0) + (self.reranker_gb or 0)

    @property
    def length_from_ratio(self) -> str | None:
        """Returns the name of the length that follows from the totals of tokens in and out, if one does."""
        free = (name for name in ("prompt_tokens", "output_tokens") if not self.stated(name))
        return next(free, None) if all(self.tokens_per_month) else None

    @property
    def is_waited_for(self) -> bool:
        return self.preset != "batch" and not self.documents_per_night

    @property
    def working_day(self) -> WorkingDay:
        return PRESETS[self.preset].day if self.preset else CHAT_DAY

    def usage_at(self, level: UsageName) -> Usage:
        """Returns the use case's figures for that level of use, with any that are stated in their place."""
        stated = {name: getattr(self, name) for name in Usage._fields if self.stated(name)}
        return self.working_day.usage[level]._replace(**stated)

    @property
    def peak_requests_per_s(self) -> float | None:
        """Returns the rate at the busiest time, or None if the demand is not a rate."""
        if self.documents_per_night:
            return self.batch_requests_per_s
        if self.token_fields:
            requests = self.requests_per_month(self.prompt_tokens, self.output_tokens)
            return requests / units.HOURS_PER_MONTH / units.SECONDS_PER_HOUR * self.peak_factor
        if self.staff and self.staff_rule != "light" and not self.users:
            is_daily = self.staff_rule == "daily"
            return self.daily_requests_per_s(self.daily_usage) if is_daily else self.busy_requests_per_s
        return self.daily_requests_per_s(self.daily_usage) if self.requests_per_day else self.requests_per_s

    @model_validator(mode="after")
    def _with_implied_defaults(self) -> Self:
        """Returns a copy whose defaults follow from what was stated. They still count as "not stated"."""
        implied = {name: value for name, value in self._implied_defaults().items() if not self.stated(name)}
        filled = self.with_defaults(implied)
        filled._check_lengths()
        filled.check_acceptance()
        filled.check_batch_work()
        return filled

    def _implied_defaults(self) -> dict[str, Any]:
        preset = PRESETS[self.preset] if self.preset else None
        implied = {name: getattr(preset, name) for name in PRESET_FIELDS} if preset else {}
        usual = preset.targets if preset and not self.documents_per_night else NO_TARGETS
        targets = RESPONSES[self.response] if self.stated("response") else usual
        implied |= {name: target for name, target in targets._asdict().items() if target}
        implied |= self.implied_techniques()
        if self.preset == "batch":
            implied |= {"peak_factor": 1, "duty_cycle": 1}
        if self.token_fields:
            usual_peak = implied.get("peak_factor", self.peak_factor)
            implied["peak_factor"] = max(usual_peak, units.HOURS_PER_DAY / self.daily_hours.length_hours)
        if self.documents_per_night:
            implied["hours"] = NIGHT
        if self.has_working_day:
            implied["hours"] = ALL_DAY if self.preset == "batch" else OFFICE_HOURS
            named = (rule for rule, names in FIELDS_OF_RULE.items() if any(map(self.stated, names)))
            implied |= self.bunching_in_hours(self.working_day)
            implied |= {"staff_rule": next(named, "daily"), **self.usage_at(self.usage)._asdict()}
        if self.length_from_ratio:
            tokens_in, tokens_out = self.tokens_per_month
            if self.stated("prompt_tokens"):
                implied["output_tokens"] = round_up(self.prompt_tokens * tokens_out / tokens_in)
            else:
                output = self.output_tokens if self.stated("output_tokens") or not preset else preset.output_tokens
                implied["prompt_tokens"] = round_up(output * tokens_in / tokens_out)
        return implied

    def _check_lengths(self) -> None:
        if (name := self.length_from_ratio) and getattr(self, name) > _MAX_CONTEXT:
            comes_to = f"{units.compact(getattr(self, name))} tokens for {name}"
            raise InputError(
                self.token_fields[0], f"it comes to {comes_to}; accepted: up to {units.compact(_MAX_CONTEXT)}"
            )
        if self.shared_prefix_tokens > self.prompt_tokens:
            raise InputError(
                "shared_prefix_tokens",
                f"got {self.shared_prefix_tokens:,}; accepted: up to the prompt's {self.prompt_tokens:,} tokens",
            )
        if self.longest_tokens < self.context_tokens:
            raise InputError(
                "longest_context_tokens",
                f"got {self.longest_tokens:,}; accepted: at least the mean prompt and output, {self.context_tokens:,}",
            )
