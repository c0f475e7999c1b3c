"""Each engine's settings for expert parallelism, disaggregation and speculation."""

import json
from typing import Any

from nodehour.serving.launch.settings import Launch
from nodehour.serving.launch.shell import Flags

DRAFT_MODEL = "YOUR_EAGLE3_DRAFT_MODEL"
_KV_ROLES = {"prefill": "kv_producer", "decode": "kv_consumer"}


def _gathers_prompts(launch: Launch) -> bool:
    """Returns whether data-parallel GPUs should read their prompts in the same steps, as the prediction assumes."""
    return launch.shape.attention_dp and not launch.shape.pool and launch.shape.tp > 1


def _exchanges_between_nodes(launch: Launch) -> bool:
    return launch.shape.attention_dp and launch.shape.tp > launch.gpus_per_node


def vllm_flags(launch: Launch) -> Flags:
    shape, chip = launch.shape, launch.memory.chip
    drafter = {"method": "mtp"} if launch.model.mtp_layers else {"method": "eagle3", "model": DRAFT_MODEL}
    # Within an NVL72, vLLM's own choice is its NVLink kernel.
    uses_network = _exchanges_between_nodes(launch) and shape.tp > (chip.link_domain_gpus or 0)
    deep_ep = "deepep_high_throughput" if shape.pool == "prefill" else "deepep_low_latency"
    transfer = {"kv_connector": "NixlConnector", "kv_role": _KV_ROLES.get(shape.pool)}
    return {
        "--all2all-backend": uses_network and ("mori" if chip.vendor == "AMD" else deep_ep),
        "--enable-prefill-hold": _gathers_prompts(launch),
        "--speculative-config": shape.drafts > 0 and json.dumps(drafter | {"num_speculative_tokens": shape.drafts}),
        "--kv-transfer-config": bool(shape.pool) and json.dumps(transfer),
    }


def sglang_flags(launch: Launch) -> Flags:
    shape, has_head, is_amd = launch.shape, launch.model.mtp_layers > 0, launch.memory.chip.vendor == "AMD"
    speculation = {
        "--speculative-algorithm": "NEXTN" if has_head else "EAGLE3",
        "--speculative-draft-model-path": not has_head and DRAFT_MODEL,
        "--speculative-num-steps": shape.drafts,
        "--speculative-eagle-topk": 1,
        "--speculative-num-draft-tokens": shape.drafts + 1,
    }
    return {
        "--moe-a2a-backend": _exchanges_between_nodes(launch) and ("mori" if is_amd else "deepep"),
        "--enable-prefill-delayer": _gathers_prompts(launch),
        **(speculation if shape.drafts else {}),
        "--disaggregation-mode": shape.pool or False,
    }


def trtllm_config(launch: Launch) -> dict[str, Any]:
    """Returns the settings that TensorRT-LLM takes only from a file."""
    shape, config = launch.shape, {}
    if shape.drafts:
        eagle = {"decoding_type": "Eagle3", "speculative_model": DRAFT_MODEL}
        drafter = {"decoding_type": "MTP"} if launch.model.mtp_layers else eagle
        config["speculative_config"] = drafter | {"max_draft_len": shape.drafts}
    if shape.pool:
        config["cache_transceiver_config"] = {"backend": "NIXL"}
    return config
