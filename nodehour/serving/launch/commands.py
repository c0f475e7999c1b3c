"""The commands that start one replica, in each engine's own flags. tools/check_engine_flags.py checks them."""

import json
from collections.abc import Callable

from nodehour.serving.launch.router import router_command
from nodehour.serving.launch.settings import PORT, Launch, quantises_at_load, runs_checkpoints_code
from nodehour.serving.launch.shell import Command, Flags
from nodehour.serving.launch.techniques import sglang_flags, trtllm_config, vllm_flags
from nodehour.serving.replica.shards import needs_expert_parallelism
from nodehour.text.rounding import round_up
from nodehour.text.units import GIB

FIRST_NODE = "YOUR_FIRST_NODE"  # its address
ROUTER = "the router, with every worker of each pool listed"
_THIS_NODE = "YOUR_ADDRESS_OF_THIS_NODE"
_SGLANG_INIT_PORT = 25_000
_SGLANG_LARGEST_PAGE = 256  # a step's tokens must be whole pages
_GEMMA_4_IMAGE_TOKENS = 2_496  # vLLM must read a whole image or video in one step
_MOST_FREE_SHARE = 0.99


def serve_command(launch: Launch) -> Command:
    """Returns the command with no flags for nodes. Settings that versions default differently are spelled out."""
    return _ENGINES[launch.engine](launch)


def listening_on(launch: Launch, address: str) -> Command:
    """Returns the command of a worker that the router and the other pool can reach, as by default they cannot."""
    command = serve_command(launch).with_flags({"--host": address, "--port": PORT})
    return command._replace(environment={"VLLM_NIXL_SIDE_CHANNEL_HOST": address} if launch.engine == "vllm" else {})


def node_flags(launch: Launch, rank: int | str, first_node: str) -> Flags:
    """Returns what vLLM or SGLang needs on one node of a replica that spans several."""
    shared = {"--nnodes": launch.nodes, "--node-rank": rank}
    if launch.engine == "sglang":
        return shared | {"--dist-init-addr": f"{first_node}:{_SGLANG_INIT_PORT}"}
    return shared | {"--master-addr": first_node, "--headless": rank != 0}


def node_commands(launch: Launch) -> list[Command]:
    """Returns a command for each node of the replica, or the one with which Slurm starts TensorRT-LLM on them all."""
    has_one_command = launch.engine == "trtllm" and launch.nodes > 1
    address = FIRST_NODE if has_one_command else _THIS_NODE
    command = listening_on(launch, address) if launch.shape.pool else serve_command(launch)
    if launch.nodes == 1:
        return [command]
    if launch.engine == "trtllm":
        tasks = f"--nodes={launch.nodes}", f"--ntasks-per-node={launch.gpus_per_node}"
        return [command._replace(program=("srun", *tasks, "--mpi=pmix", "trtllm-llmapi-launch", *command.program))]
    return [command.with_flags(node_flags(launch, rank, FIRST_NODE)) for rank in range(launch.nodes)]


def placed_commands(launch: Launch) -> list[tuple[str, Command]]:
    """Returns each command with where it runs: its pool or the router, and its node if there are several."""
    placed = []
    for each in filter(None, (launch.prefill, launch)):
        commands, pool = node_commands(each), each.shape.pool
        for rank, command in enumerate(commands):
            node = f"node {rank + 1} of {len(commands)}" if len(commands) > 1 else ""
            placed.append((", ".join(filter(None, (pool and f"each {pool} worker", node))), command))
    return [*placed, (ROUTER, router_command(launch))] if launch.prefill else placed


def launch_text(launch: Launch) -> str:
    """Returns the commands for a POSIX shell, each under a comment that says where it runs if there are several."""
    return "\n\n".join(f"# On {place}\n{each}" if place else str(each) for place, each in placed_commands(launch))


def _vllm(launch: Launch) -> Command:
    service, shape, memory, model = launch.plan.service, launch.shape, launch.memory, launch.model
    share = memory.engine.memory_utilisation - launch.bytes_kept_for_others / memory.chip.visible_bytes
    least_batch = _GEMMA_4_IMAGE_TOKENS if model.family.startswith("gemma4") else 0
    is_fbgemm = model.quantisation.method == "fbgemm_fp8" and service.weights == "fp8"
    flags = {
        "--data-parallel-size" if shape.attention_dp else "--tensor-parallel-size": shape.tp,
        "--enable-expert-parallel": needs_expert_parallelism(service, shape),
        "--pipeline-parallel-size": shape.pp > 1 and shape.pp,
        "--max-model-len": launch.length_limit,
        "--hf-overrides": launch.context_override or False,
        "--max-num-seqs": launch.sequences,
        "--max-num-batched-tokens": max(launch.batch_tokens, least_batch),
        "--gpu-memory-utilization": f"{share:.4g}",
        "--block-size": launch.block_tokens or False,
        "--quantization": quantises_at_load(service) and "fp8_per_tensor",
        "--allow-deprecated-quantization": is_fbgemm,
        "--kv-cache-dtype": "fp8" if memory.quantised_cache else launch.overrides_fp8_cache and "bfloat16",
        "--cpu-offload-gb": memory.offload_bytes > 0 and f"{memory.offload_bytes / GIB:.4g}",
        "--runner": not model.generates and "pooling",
        "--trust-remote-code": runs_checkpoints_code(model),
    }
    return Command(("vllm", "serve", launch.checkpoint), {**flags, **vllm_flags(launch)})


def _sglang(launch: Launch) -> Command:
    service, shape, memory = launch.plan.service, launch.shape, launch.memory
    # Its share is of the memory that is free before the weights load, and covers the weights and the cache alone.
    taken_before = memory.runtime.context_bytes + memory.runtime.nccl_bytes + launch.bytes_kept_for_others
    static = memory.resident_bytes - taken_before + memory.kv_pool_bytes(launch.sequences)
    flags = {
        "--tp-size": shape.tp,
        "--attn-dp-size": shape.attention_dp and shape.tp,
        "--moe-dense-tp-size": shape.attention_dp and 1,
        "--ep-size": needs_expert_parallelism(service, shape) and shape.tp,
        "--pp-size": shape.pp > 1 and shape.pp,
        "--context-length": launch.length_limit,
        "--json-model-override-args": launch.context_override or False,
        # It divides these two among the caches.
        "--max-running-requests": launch.sequences * shape.caches,
        "--chunked-prefill-size": round_up(launch.batch_tokens, _SGLANG_LARGEST_PAGE) * shape.caches,
        "--mem-fraction-static": f"{static / (memory.chip.visible_bytes - taken_before):.4g}",
        "--page-size": launch.block_tokens or False,
        "--quantization": quantises_at_load(service) and "fp8",
        "--kv-cache-dtype": "fp8_e4m3" if memory.quantised_cache else launch.overrides_fp8_cache and "bfloat16",
        "--cpu-offload-gb": memory.offload_bytes > 0 and round_up(memory.offload_bytes / GIB),
        "--is-embedding": not launch.model.generates,
        "--trust-remote-code": runs_checkpoints_code(launch.model),
    }
    return Command(("sglang", "serve", launch.checkpoint), {**flags, **sglang_flags(launch)})


def _trtllm(launch: Launch) -> Command:
    shape, memory = launch.shape, launch.memory
    # Its share is of what the weights and buffers leave, and covers the cache alone.
    cache = memory.kv_pool_bytes(launch.sequences)
    free = cache + memory.chip.visible_bytes - memory.capacity_bytes
    flags = {
        "--tp_size": shape.tp,
        "--ep_size": needs_expert_parallelism(launch.plan.service, shape) and shape.tp,
        "--enable_attention_dp": shape.attention_dp,
        "--pp_size": shape.pp > 1 and shape.pp,
        "--max_seq_len": launch.length_limit,
        "--max_batch_size": launch.sequences,
        "--max_num_tokens": launch.batch_tokens,
        "--enable_chunked_prefill": launch.length_limit > launch.batch_tokens,
        "--free_gpu_memory_fraction": f"{min(_MOST_FREE_SHARE, cache / max(1, free)):.4g}",
        "--kv_cache_dtype": memory.quantised_cache and "fp8",
        "--trust_remote_code": runs_checkpoints_code(launch.model),
    }
    command, name = Command(("trtllm-serve", launch.checkpoint), flags), f"{shape.pool or 'serve'}.yaml"
    if config := trtllm_config(launch):  # JSON is YAML too
        return command.with_flags({"--config": name})._replace(written_first=(name, json.dumps(config)))
    return command


_ENGINES: dict[str, Callable[[Launch], Command]] = {"vllm": _vllm, "sglang": _sglang, "trtllm": _trtllm}
