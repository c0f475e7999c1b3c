"""The router that sends each request through a prefill worker and then a decode worker: each engine's own."""

import json

from nodehour.serving.launch.settings import PORT, Launch
from nodehour.serving.launch.shell import Command

SGLANG_BOOTSTRAP_PORT = 8998  # its default, on which a prefill worker meets the decode workers
_VLLM_MOST_REQUESTS = 32_768  # its default, beyond which it refuses them
_ROOM_FOR_PEAKS = 2
_PREFILL, _DECODE = f"YOUR_PREFILL_WORKER:{PORT}", f"YOUR_DECODE_WORKER:{PORT}"


def router_command(launch: Launch) -> Command:
    """Returns the command with one worker of each pool. It listens on its own machine alone, where a benchmark runs."""
    if launch.engine == "trtllm":
        pools = {"context_servers": _PREFILL, "generation_servers": _DECODE}
        workers = {name: {"num_instances": 1, "urls": [address]} for name, address in pools.items()}
        config = json.dumps({"hostname": "127.0.0.1", "port": PORT, **workers})
        return Command(("trtllm-serve", "disaggregated"), {"-c": "router.yaml"}, ("router.yaml", config))
    bootstrap = [SGLANG_BOOTSTRAP_PORT] * (launch.engine == "sglang")
    addresses = {"--prefill": [f"http://{_PREFILL}", *bootstrap], "--decode": f"http://{_DECODE}"}
    return router_without_workers(launch).with_flags({**addresses, "--host": "127.0.0.1", "--port": PORT})


def router_without_workers(launch: Launch) -> Command:
    """Returns vLLM's or SGLang's router. It spreads the load evenly, as the plan assumes, unless prompts repeat."""
    plan = launch.plan
    policies = {"--policy": "round_robin", "--prefill-policy": plan.service.inputs.cached_tokens > 0 and "cache_aware"}
    if launch.engine == "sglang":
        return Command(("sglang-router", "launch"), {"--pd-disaggregation": True, **policies})
    most = _ROOM_FOR_PEAKS * (plan.users or plan.most_users)
    limit = {"--max-concurrent-requests": most > _VLLM_MOST_REQUESTS and most}
    return Command(("vllm-router",), {"--vllm-pd-disaggregation": True, **policies, **limit})
