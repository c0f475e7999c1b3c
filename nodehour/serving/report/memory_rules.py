"""The definitions of the lines of one GPU's memory."""

from nodehour.result.rules import Chapter
from nodehour.text.units import SHARE

MEMORY = Chapter(
    "serving_memory",
    "Serving memory",
    "Every figure is for the fullest GPU of the busiest replica, and follows what vLLM allocates. Capacity is the "
    "memory that the engine really sees, which differs from the label.",
)
_VLLM = "vLLM 0.35.0"
VRAM_SHARES = (0.3, 0.6, 0.9)

CAPACITY = MEMORY.rule(
    "capacity_gb",
    "Capacity",
    "GB",
    "{visible:GB the engine sees} × {utilisation:memory utilisation}",
    note="Where the visible memory is not known, the label is read as decimal GB.",
)
WEIGHTS = MEMORY.rule(
    "weights_gb",
    "Weights",
    "GB",
    "({terms:parameters at each width × its bytes}) ÷ {tp:TP} ÷ 1e9",
    source=f"{_VLLM}, model_executor/layers/quantization",
    note="Only the blocks' matrices are quantised, less a checkpoint's exclusions. Matrices that TP copies count once "
    "for each GPU. A pipeline counts its heaviest stage and everything unquantised, as a safe bound. "
    "Speculation adds its draft layer.",
)
METADATA = MEMORY.rule(
    "weight_metadata_gb",
    "Weight metadata",
    "GB",
    "({terms:ceil(quantised parameters ÷ group) × (scale bytes + zero-point bits ÷ 8)}) ÷ {tp:TP} ÷ 1e9",
    source=f"{_VLLM}, model_executor/layers/quantization",
)
MANUAL_METADATA = MEMORY.variant(
    METADATA, "{quantised:quantised weights} × {share:manual share}", when="a manual share"
)
PADDING = MEMORY.rule(
    "padding_gb",
    "Kernel padding",
    "GB",
    "{added:parameters added by padding} × 0.53125 ÷ {tp:TP} ÷ 1e9",
    source=f"{_VLLM}, model_executor/layers/quantization/mxfp4.py",
    when="MXFP4 experts",
    note="An expert's width is padded to 128, and the hidden size to 256 in the budget or 128 when measured.",
)
TOWER_COPIES = MEMORY.rule(
    "tower_copies_gb",
    "Vision tower copies",
    "GB",
    "{tower:vision and audio parameters} × 2 × (1 − 1 ÷ {tp:TP}) ÷ 1e9",
    when="a multimodal model, in the budget",
    note="The budget keeps the tower whole on each GPU, since Llama 4 Scout's log shows more than an even split.",
)
ALL_TO_ALL = MEMORY.rule(
    "all_to_all_gb",
    "All-to-all buffers",
    "GB",
    "8 × {experts} × 128 × {hidden:hidden size} ÷ 1e9",
    source="https://github.com/deepseek-ai/DeepEP/tree/dd758ca",
    when="data-parallel attention on more than 8 GPUs",
    note="DeepEP's buffers for decoding, at 128 tokens per GPU.",
)
OFFLOAD = MEMORY.rule("offload_gb", "Offloaded to host RAM", "GB", "min({offload}, {weights})", when="offload")
KV_PER_TOKEN = MEMORY.rule(
    "kv_bytes_per_token",
    "KV per token",
    "bytes",
    "{layers:caching layers} × {each:mean bytes per token in each}",
    source=f"{_VLLM}, config/model.py",
    note="A layer holds max(1, KV heads ÷ TP) × (key size + value size) × bytes. A latent cache is whole on every GPU.",
)
BLOCKS_PER_SEQUENCE = MEMORY.rule(
    "blocks_per_sequence", "Blocks per sequence", "blocks", "ceil(({prompt} + {output}) ÷ {block})"
)
SHARED_BLOCKS = MEMORY.rule("shared_blocks", "Shared blocks", "blocks", "floor({prefix:shared prefix} ÷ {block})")
BLOCKS = MEMORY.rule(
    "blocks",
    "Blocks in use",
    "blocks",
    "{shared} + {users} × ({each:blocks per sequence} − {shared})",
    note="With data-parallel attention, each GPU caches only its share of the replica's users.",
)
_UNCAPPED = "{blocks} × {block} × {per_token:KV per token} ÷ 1e9"
_CAPPED = "({blocks} × {block} × {growing:KV per token in full layers} + {users} × {window:windows per sequence}) ÷ 1e9"
KV_DATA = MEMORY.rule("kv_data_gb", "KV data", "GB", _UNCAPPED)
KV_DATA_CAPPED = MEMORY.variant(KV_DATA, _CAPPED, when="windowed layers, capped")
KV_CAPPED = MEMORY.rule(
    "kv_capped_gb",
    "KV data, windows capped",
    "GB",
    _CAPPED,
    when="windowed layers",
    note="Steady decoding, and a lower bound: vLLM also budgets for tokens in flight and pads groups of layers.",
)
KV_UNCAPPED = MEMORY.rule("kv_uncapped_gb", "KV data, windows uncapped", "GB", _UNCAPPED, when="windowed layers")
KV_SCALES = MEMORY.rule("kv_scales_gb", "KV scales", "GB", "2 × {scaled:quantised layers, or their heads} × 4 ÷ 1e9")
KV_GROUP_SCALES = MEMORY.variant(KV_SCALES, "{data:KV data} ÷ {group} × 4", when="a scale for each group")
STATE = MEMORY.rule(
    "state_gb",
    "Recurrent state",
    "GB",
    "{users} × {each:state per sequence} ÷ 1e9",
    source=f"{_VLLM}, model_executor/layers/mamba/mamba_utils.py",
    when="Mamba or linear layers",
)
BLOCK_TABLE = MEMORY.rule(
    "block_table_gb", "Block table", "GB", "{users} × {each:blocks per sequence} × {entry:bytes per entry} ÷ 1e9"
)
CONTEXT = MEMORY.rule(
    "context_gb",
    "CUDA or ROCm context",
    "GB",
    "{context:the budget for the chip's family}",
    note="Ampere and Ada 1.2 GB; Hopper and AMD 2.2; Blackwell and any other 3. It leaves room for CUDA graphs.",
)
MEASURED_CONTEXT = MEMORY.variant(CONTEXT, "{context:the median of vLLM's start-up logs}", when="runtime: measured")
MANUAL_CONTEXT = MEMORY.variant(CONTEXT, "{context:as stated}", when="a manual value")
NCCL = MEMORY.rule(
    "nccl_gb",
    "NCCL buffers",
    "GB",
    "{channels} × {buffers:buffers per channel} × {size:buffer bytes} ÷ 1e9",
    note="Once on each GPU, whatever the TP. The defaults give the 2 GB or so that the logs show.",
)
NO_NCCL = MEMORY.variant(NCCL, "{none:none for a one-GPU replica}", when="one GPU")
TENSOR_BUFFERS = MEMORY.rule(
    "tensor_buffers_gb",
    "Tensor buffers",
    "GB",
    "({tokens:batch tokens} × {hidden:hidden size} × "
    "({per_activation:bytes per activation} + {experts:active experts} × {per_routed:bytes a routed activation}) + "
    "max({users}, {sequences:batch sequences}) × {vocabulary} × {per_logit:bytes per logit}) ÷ 1e9",
    note="The three byte counts are fitted to vLLM's start-up logs.",
)
MANUAL_TENSOR_BUFFERS = MEMORY.variant(TENSOR_BUFFERS, "{stated:as stated}", when="a manual value")
RESERVED = MEMORY.rule("reserved_gb", "NIM or Triton", "GB", "{stated:as stated}", when="a reservation")
RETRIEVAL = MEMORY.rule(
    "retrieval_gb",
    "Embedder and reranker",
    "GB",
    "{embedder} + {reranker}",
    when="they are reserved",
    note="One copy of each beside every replica. The engine takes the same share of all its GPUs, so each GPU gives "
    "this up. The 4 GB on offer for each is a planning figure: 0.6B parameters at 2 bytes, 2.2 GB of context and "
    "0.6 GB for batches.",
)
TOTAL = MEMORY.rule("total_gb", "Memory per GPU", "GB", "{parts:the sum of the parts, less any offload}")
SHARE_USED = MEMORY.rule("share_used", "Memory used", SHARE, "{total:memory per GPU} ÷ {capacity}")
KV_POOL = MEMORY.rule(
    "kv_pool_gb",
    "Left for the KV cache",
    "GB",
    "max(0, {capacity} − {resident:weights and runtime} − {buffers:tensor buffers})",
)
KV_CAPACITY = MEMORY.rule(
    "kv_capacity_tokens",
    "KV tokens that fit",
    "tokens",
    "floor({pool:bytes left for the cache} ÷ {per_token:KV per token, with its scales})",
    note="With no window capped.",
)
_USERS = (
    "max(0, floor(min(({free:free bytes} − {sequences:batch sequences} × {logits:logits per sequence}) ÷ "
    "{each:bytes per user}, "
    "{free:free bytes} ÷ ({each:bytes per user} + {logits:logits per sequence})))) × {caches:caches per replica}"
)
USERS_THAT_FIT = MEMORY.rule(
    "users_that_fit",
    "Users that fit a replica",
    "users",
    _USERS,
    note="Free bytes are the capacity less weights, runtime, activations and the shared prefix.",
)
USERS_AT = {
    share: MEMORY.rule(
        f"users_at_{share * 100:.0f}",
        f"Users per replica at {share:.0%} of VRAM",
        "users",
        _USERS,
        note="A share of memory, not of performance.",
    )
    for share in VRAM_SHARES
}
