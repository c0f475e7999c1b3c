"""The benchmark that puts a plan's users, or its rate, on one replica, or on two pools through their router."""

from collections.abc import Callable
from typing import NamedTuple

from nodehour.serving.launch.settings import PORT, Launch, runs_checkpoints_code
from nodehour.serving.launch.shell import Command, Flags
from nodehour.serving.replica.timing import BENCHMARK_WAVES
from nodehour.text.rounding import round_up

# Requests of one length would move in step, and wait far longer for a first token than real ones do.
_LENGTHS_VARY_BY = 0.1
_DEVIATIONS_IN_LIMIT = 5  # of AIPerf's normal distribution, which has no bound
_FEWEST_REQUESTS_AT_RATE = 200


class _Requests(NamedTuple):
    """These are a benchmark's requests. One prefix that every prompt shares stands for the cache hits."""

    total: int
    prefix_tokens: int
    fresh_tokens: int
    output_tokens: int
    rate: str | None
    users: int
    may_vary: bool  # within the server's limit on length

    def load_flags(self, users_flag: str) -> Flags:
        return {"--request-rate": self.rate} if self.rate else {users_flag: self.users}


def benchmark_command(launch: Launch) -> Command:
    """Returns the command of the engine's usual benchmark, whose requests are within the launch's limits."""
    plan, inputs = launch.plan, launch.plan.service.inputs
    prefix, replicas, users = inputs.cached_tokens, 1, plan.users_per_replica
    if launch.shape.pool:
        replicas, users = plan.working_replicas, plan.users or plan.most_users
    fresh, output = inputs.prompt_tokens - prefix, inputs.output_tokens
    longest = prefix + _longest(fresh) + _longest(output)
    rate = f"{replicas * plan.estimate.load:.4g}" if plan.load.is_rate and plan.estimate else None
    count = max(BENCHMARK_WAVES * users, _FEWEST_REQUESTS_AT_RATE if rate else 1)
    requests = _Requests(count, prefix, fresh, output, rate, users, longest < launch.length_limit)
    return _TOOLS[launch.engine](launch, requests)


def _longest(mean_tokens: int) -> int:
    return round_up(mean_tokens * (1 + _LENGTHS_VARY_BY))


def _vllm(launch: Launch, requests: _Requests) -> Command:
    plan, service = launch.plan, launch.plan.service
    has_percentiles = bool(requests.rate) or service.inputs.percentile != "mean"
    setup = {"chip": plan.chip.id, "gpus": plan.shape.gpus, "weights": service.weights, "kv_cache": service.kv_cache}
    for_importer = setup | {"engine": launch.engine, "shared_prefix_tokens": requests.prefix_tokens}
    flags = {
        "--model": launch.checkpoint,
        "--trust-remote-code": runs_checkpoints_code(launch.model),
        "--dataset-name": "random",
        "--random-prefix-len": requests.prefix_tokens or False,
        "--random-input-len": requests.fresh_tokens,
        "--random-output-len": requests.output_tokens,
        "--random-range-ratio": requests.may_vary and _LENGTHS_VARY_BY,
        "--ignore-eos": True,
        **requests.load_flags("--max-concurrency"),
        "--burstiness": bool(requests.rate) and 1,
        "--num-prompts": requests.total,
        "--percentile-metrics": has_percentiles and "ttft,tpot,itl,e2el",
        "--metric-percentiles": has_percentiles and "50,90,95,99",
        "--save-result": True,
        "--metadata": not launch.shape.pool and [f"{name}={value}" for name, value in for_importer.items()],
    }
    return Command(("vllm", "bench", "serve"), flags)


def _sglang(launch: Launch, requests: _Requests) -> Command:
    flags = {
        "--backend": "sglang",
        "--port": bool(launch.shape.pool) and PORT,
        "--model": launch.checkpoint,
        **(_sglang_prefixed_prompts if requests.prefix_tokens else _sglang_random_prompts)(requests),
        "--tokenize-prompt": True,
        **requests.load_flags("--max-concurrency"),
        "--num-prompts": requests.total,
        "--output-file": "result.jsonl",
    }
    return Command(("python", "-m", "sglang.benchmark.server_traffic"), flags)


def _sglang_random_prompts(requests: _Requests) -> Flags:
    """Returns flags for lengths with the plan's means. SGLang draws them between ratio × length and the length."""
    # Requests that arrive at random cannot move in step.
    varies = requests.may_vary and not requests.rate
    return {
        "--dataset-name": "random-ids",
        "--random-input-len": _longest(requests.fresh_tokens) if varies else requests.fresh_tokens,
        "--random-output-len": _longest(requests.output_tokens) if varies else requests.output_tokens,
        "--random-range-ratio": f"{(1 - _LENGTHS_VARY_BY) / (1 + _LENGTHS_VARY_BY):.3g}" if varies else 1,
    }


def _sglang_prefixed_prompts(requests: _Requests) -> Flags:
    return {
        "--dataset-name": "generated-shared-prefix",
        "--gsp-num-groups": 1,
        "--gsp-prompts-per-group": requests.total,
        "--gsp-system-prompt-len": requests.prefix_tokens,
        "--gsp-question-len": requests.fresh_tokens,
        "--gsp-output-len": requests.output_tokens,
    }


def _aiperf(launch: Launch, requests: _Requests) -> Command:
    def deviation(tokens: int) -> int | bool:
        return requests.may_vary and (int(tokens * _LENGTHS_VARY_BY / _DEVIATIONS_IN_LIMIT) or False)

    flags = {
        "--model": launch.checkpoint,
        "--tokenizer-trust-remote-code": runs_checkpoints_code(launch.model),
        "--url": f"http://localhost:{PORT}",
        "--endpoint-type": "completions",
        "--streaming": True,
        "--num-prefix-prompts": requests.prefix_tokens > 0 and 1,
        "--prompt-prefix-length": requests.prefix_tokens or False,
        "--isl": requests.fresh_tokens,
        "--isl-stddev": deviation(requests.fresh_tokens),
        "--osl": requests.output_tokens,
        "--osl-stddev": deviation(requests.output_tokens),
        "--extra-inputs": "ignore_eos:true",
        **requests.load_flags("--concurrency"),
        "--arrival-pattern": bool(requests.rate) and "poisson",
        "--request-count": requests.total,
        "--num-dataset-entries": requests.total,  # a prompt that came twice would be found in the cache
    }
    return Command(("aiperf", "profile"), flags)


_TOOLS: dict[str, Callable[[Launch, _Requests], Command]] = {"vllm": _vllm, "sglang": _sglang, "trtllm": _aiperf}
