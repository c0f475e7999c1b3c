"""Writes one GPU's memory down as lines."""

from nodehour.catalog.fitted import runtime_memory
from nodehour.result.rules import Rule, as_written
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.engine import Engine
from nodehour.serving.replica.memory import ReplicaMemory
from nodehour.serving.replica.runtime import active_experts
from nodehour.serving.replica.service import Service
from nodehour.serving.report import memory_rules as rules
from nodehour.text.rounding import round_down
from nodehour.text.units import GB, MIB

_ALWAYS_SHOWN = ("memory_utilisation", "block_tokens", "block_entry_bytes", "runtime")
_SHOWN_ELSEWHERE = ("tp", "pp", "kv_cache")


def parts_bytes(memory: ReplicaMemory, users: int) -> dict[Rule, float]:
    """Returns the parts that add up to a GPU's load, once any offload is taken off."""
    return {
        rules.WEIGHTS: memory.weights.bytes_per_gpu,
        rules.METADATA: memory.metadata_bytes,
        rules.PADDING: memory.weights.padding_bytes_per_gpu,
        rules.TOWER_COPIES: memory.tower_copy_bytes,
        rules.KV_DATA: memory.kv_data_bytes(users),
        rules.KV_SCALES: memory.kv_scale_bytes(users),
        rules.STATE: memory.state_bytes(users),
        rules.BLOCK_TABLE: memory.block_table_bytes(users),
        rules.CONTEXT: memory.runtime.context_bytes,
        rules.NCCL: memory.runtime.nccl_bytes,
        rules.ALL_TO_ALL: memory.all_to_all_bytes,
        rules.TENSOR_BUFFERS: memory.runtime.tensor_buffer_bytes(users),
        rules.RESERVED: memory.runtime.reserved_bytes,
        rules.RETRIEVAL: memory.retrieval_bytes,
    }


def add_memory(sheet: Worksheet, service: Service, memory: ReplicaMemory, users: int) -> None:
    engine = memory.engine
    shown = (name for name in Engine.model_fields if name in _ALWAYS_SHOWN or engine.stated(name))
    sheet.echo(engine, *(name for name in shown if name not in _SHOWN_ELSEWHERE), prefix="serving.engine")
    sheet.assume("serving.engine.kv_cache", "KV cache", service.kv_cache.upper(), "", engine.basis("kv_cache"))
    norms, source = service.model.architecture.norm_parameters, service.model.source or "A typical dense shape"
    sheet.look_up("serving_memory.norm_parameters", "Norm weights", norms, "parameters", source, "calculated")
    sheet.add(
        rules.CAPACITY,
        memory.capacity_bytes / GB,
        source=memory.chip.visible_source_url or memory.chip.source,
        visible=memory.chip.visible_bytes / GB,
        utilisation=engine.memory_utilisation,
    )
    _add_weights(sheet, service, memory)
    _add_blocks(sheet, service, memory, users)
    _add_cache(sheet, memory, users)
    _add_runtime(sheet, service, memory, users)
    _add_totals(sheet, memory, users)


def _add_weights(sheet: Worksheet, service: Service, memory: ReplicaMemory) -> None:
    weights, engine, tp = memory.weights, memory.engine, memory.shape.tp
    widths = " + ".join(
        f"{as_written(count, 6)} × {stored.bits / 8:g}" for stored, count in weights.parameters_by_format
    )
    sheet.add(rules.WEIGHTS, weights.bytes_per_gpu / GB, terms=widths, tp=tp)
    if engine.metadata_share is None:
        groups = " + ".join(
            f"ceil({as_written(count)} ÷ {stored.group_size}) × ({stored.scale_bytes} + {stored.zero_point_bits} ÷ 8)"
            for stored, count in weights.groups(engine)
        )
        sheet.add(rules.METADATA, memory.metadata_bytes / GB, terms=groups or 0, tp=tp)
    else:
        quantised_gb = weights.quantised_bytes_per_gpu / GB
        sheet.add(
            rules.MANUAL_METADATA, memory.metadata_bytes / GB, quantised=quantised_gb, share=engine.metadata_share
        )
    if weights.padding_parameters:
        sheet.add(rules.PADDING, weights.padding_bytes_per_gpu / GB, added=weights.padding_parameters, tp=tp)
    if memory.tower_copy_bytes:
        tower = service.model.architecture.non_language_parameters
        sheet.add(rules.TOWER_COPIES, memory.tower_copy_bytes / GB, tower=tower, tp=tp)
    if engine.offload_gb:
        sheet.add(
            rules.OFFLOAD, memory.offload_bytes / GB, offload=engine.offload_gb, weights=weights.bytes_per_gpu / GB
        )


def _add_blocks(sheet: Worksheet, service: Service, memory: ReplicaMemory, users: int) -> None:
    inputs, block, each = service.inputs, memory.engine.block_tokens, memory.blocks_per_sequence
    sheet.add(rules.BLOCKS_PER_SEQUENCE, each, prompt=inputs.prompt_tokens, output=inputs.output_tokens, block=block)
    sheet.add(rules.SHARED_BLOCKS, memory.shared_blocks, prefix=inputs.shared_prefix_tokens, block=block)
    sheet.add(rules.BLOCKS, memory.blocks(users), shared=memory.shared_blocks, users=users, each=each)


def _add_cache(sheet: Worksheet, memory: ReplicaMemory, users: int) -> None:
    cache, engine, data_gb = memory.cache, memory.engine, memory.kv_data_bytes(users) / GB
    sheet.add(
        rules.KV_PER_TOKEN, cache.bytes_per_token, layers=cache.layers, each=cache.bytes_per_token / (cache.layers or 1)
    )
    capped = memory.caps_windows and cache.window_bytes_per_sequence
    readings = {rules.KV_DATA_CAPPED if capped else rules.KV_DATA: data_gb}
    if memory.has_capped_layers:
        readings[rules.KV_CAPPED] = memory.kv_capped_bytes(users) / GB
        readings[rules.KV_UNCAPPED] = memory.kv_uncapped_bytes(users) / GB
    for rule, gb in readings.items():
        sheet.add(
            rule,
            gb,
            blocks=memory.blocks(users),
            block=engine.block_tokens,
            per_token=cache.bytes_per_token,
            growing=cache.growing_bytes_per_token,
            users=users,
            window=cache.window_bytes_per_sequence,
        )
    scales_gb = memory.kv_scale_bytes(users) / GB
    if memory.quantised_cache and engine.kv_scales == "group":
        sheet.add(rules.KV_GROUP_SCALES, scales_gb, data=data_gb, group=engine.kv_group_size)
    else:
        sheet.add(rules.KV_SCALES, scales_gb, scaled=memory.scaled_tensors)
    if cache.state_bytes_per_sequence:
        sheet.add(rules.STATE, memory.state_bytes(users) / GB, users=users, each=cache.state_bytes_per_sequence)
    table_gb = memory.block_table_bytes(users) / GB
    sheet.add(rules.BLOCK_TABLE, table_gb, users=users, each=memory.blocks_per_sequence, entry=engine.block_entry_bytes)


def _add_runtime(sheet: Worksheet, service: Service, memory: ReplicaMemory, users: int) -> None:
    runtime, engine, model, fitted = memory.runtime, memory.engine, service.model.architecture, runtime_memory()
    context_gb, buffers_gb = runtime.context_bytes / GB, runtime.tensor_buffer_bytes(users) / GB
    if engine.context_gb is not None:
        sheet.add(rules.MANUAL_CONTEXT, context_gb, context=context_gb)
    elif engine.runtime == "measured":
        sheet.add(rules.MEASURED_CONTEXT, context_gb, "measured", fitted.source_url, context=context_gb)
    else:
        sheet.add(rules.CONTEXT, context_gb, context=context_gb)
    sheet.add(
        rules.NCCL if memory.shape.gpus > 1 else rules.NO_NCCL,
        runtime.nccl_bytes / GB,
        channels=engine.nccl_channels,
        buffers=engine.nccl_buffers,
        size=engine.nccl_buffer_mib * MIB,
        none=0,
    )
    if engine.tensor_buffers_gb is None:
        sheet.add(
            rules.TENSOR_BUFFERS,
            buffers_gb,
            source=fitted.source_url,
            tokens=runtime.batch_tokens,
            hidden=model.hidden_size,
            per_activation=fitted.bytes_per_activation,
            experts=active_experts(model),
            per_routed=fitted.bytes_per_routed_activation,
            users=users,
            sequences=runtime.batch_sequences,
            vocabulary=model.logits,
            per_logit=fitted.bytes_per_logit,
        )
    else:
        sheet.add(rules.MANUAL_TENSOR_BUFFERS, buffers_gb, stated=engine.tensor_buffers_gb)
    if memory.all_to_all_bytes and model.experts:
        sheet.add(rules.ALL_TO_ALL, memory.all_to_all_bytes / GB, experts=model.experts.count, hidden=model.hidden_size)
    if engine.reserved_gb:
        sheet.add(rules.RESERVED, engine.reserved_gb, stated=engine.reserved_gb)
    if (inputs := service.inputs).retrieval_gb:
        sheet.add(
            rules.RETRIEVAL, inputs.retrieval_gb, embedder=inputs.embedder_gb or 0, reranker=inputs.reranker_gb or 0
        )


def _add_totals(sheet: Worksheet, memory: ReplicaMemory, users: int) -> None:
    total_gb, capacity_gb, runtime = memory.total_bytes(users) / GB, memory.capacity_bytes / GB, memory.runtime
    digits = 11 if memory.offload_bytes else 6
    parts = " + ".join(as_written(size / GB, digits) for size in parts_bytes(memory, users).values() if size)
    offload = f" − {as_written(memory.offload_bytes / GB)}" if memory.offload_bytes else ""
    sheet.add(rules.TOTAL, total_gb, parts=parts + offload)
    sheet.add(rules.SHARE_USED, total_gb / capacity_gb, total=total_gb, capacity=capacity_gb)
    pool = memory.kv_pool_bytes(users)
    buffers_gb = runtime.tensor_buffer_bytes(users) / GB
    sheet.add(rules.KV_POOL, pool / GB, capacity=capacity_gb, resident=memory.resident_bytes / GB, buffers=buffers_gb)
    if per_token := memory.bytes_per_token_with_scales:
        sheet.add(rules.KV_CAPACITY, round_down(pool / per_token), pool=pool, per_token=per_token)
    shares = [(rules.USERS_THAT_FIT, memory.engine.memory_utilisation)]
    for rule, share in [*shares, *((rule, share) for share, rule in rules.USERS_AT.items())]:
        sheet.add(
            rule,
            memory.users_at(share),
            free=memory.free_bytes(share),
            sequences=runtime.batch_sequences,
            logits=runtime.logits_bytes_per_sequence,
            each=memory.bytes_per_user,
            caches=memory.shape.caches,
        )
