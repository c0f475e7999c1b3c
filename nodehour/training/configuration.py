"""A run's layout as a starting configuration for a short trial in the named framework.

The keys are those of TRL 1.21, transformers 5.27, DeepSpeed 0.20, Unsloth 2026.10 and Megatron-Core 0.21.
"""

import json
import shlex
from collections.abc import Callable, Iterator

from nodehour.scenario.training_software import SoftwareName
from nodehour.training.layout.candidates import END_SLOTS
from nodehour.training.layout.split import FULL, NO_RECOMPUTE, RECOMPUTES, Split
from nodehour.training.run import TrainingRun

TRIAL_STEPS = 20
_ALLOCATOR = "PYTORCH_ALLOC_CONF=expandable_segments:True"  # the predicted peak assumes it
_ATTENTION_MODULES = ("q_proj", "k_proj", "v_proj", "o_proj")
_FEED_FORWARD_MODULES = ("gate_proj", "up_proj", "down_proj")
_IN_HOST_RAM = {"device": "cpu", "pin_memory": True}


def starting_configuration(run: TrainingRun) -> str:
    """Returns a shell command, or Python for Unsloth. It is empty if no framework is named or no layout fits."""
    write = _WRITERS.get(run.job.inputs.stack)
    return write(run, run.layout.split) if write and run.layout and run.layout.fits else ""


def _model_id(run: TrainingRun) -> str:
    """Returns the catalogue's id. Any other name is the user's text, which has no place in a command."""
    return run.job.model.name if run.job.inputs.model else "YOUR_MODEL"


def _torchrun(run: TrainingRun, program: str, flags: Iterator[str]) -> str:
    per_node, spare = divmod(run.gpus, run.nodes)
    # Where the GPUs do not divide evenly, each node states its own number.
    launch = f"{_ALLOCATOR} torchrun --nproc-per-node {'$GPUS_ON_THIS_NODE' if spare else per_node}"
    nodes = [f"--nnodes {run.nodes} --node-rank $NODE_RANK --master-addr $MASTER_ADDR"] * (run.nodes > 1)
    return " \\\n  ".join([launch, *nodes, program, *flags])


def _trainer(run: TrainingRun, split: Split) -> str:
    return _torchrun(run, "-m trl.scripts.sft", _trainer_flags(run, split))


def _trainer_flags(run: TrainingRun, split: Split) -> Iterator[str]:
    inputs, recipe = run.job.inputs, run.problem.setup.recipe
    is_fsdp = inputs.stack == "fsdp" and (split.zero_stage > 0 or recipe.offloads_weights)
    uses_deepspeed = inputs.stack != "fsdp" and (
        inputs.stack == "deepspeed" or split.zero_stage > 0 or recipe.offloads_optimiser or recipe.offloads_weights
    )
    yield f"--model_name_or_path {shlex.quote(_model_id(run))} --dataset_name YOUR_DATA"
    yield f"--output_dir trial --max_steps {TRIAL_STEPS} --logging_steps 1 --save_strategy no"
    yield f"--max_length {inputs.sequence_length} --packing --attn_implementation flash_attention_2"
    yield f"--per_device_train_batch_size {split.micro_batch} --gradient_accumulation_steps {split.micro_batches}"
    # DeepSpeed makes its own FP32 master weights; elsewhere they are the weights as loaded.
    loads_fp32 = recipe.trains_all and recipe.master_bytes == 4 and not uses_deepspeed
    yield f"--bf16 --dtype {'float32' if loads_fp32 else 'bfloat16'}"
    yield f"--gradient_checkpointing {str(split.recompute != NO_RECOMPUTE).lower()}"
    if inputs.state_format == "8bit":
        yield "--optim adamw_8bit"
    if not recipe.trains_all:
        targets = "all-linear" if inputs.lora_targets == "all" else " ".join(_ATTENTION_MODULES)
        yield f"--use_peft --lora_r {inputs.lora_rank} --lora_target_modules {targets}"
    if recipe.is_quantised:  # shards must all be of one type
        storage = " --bnb_4bit_quant_storage bfloat16" if is_fsdp or uses_deepspeed else ""
        yield f"--load_in_4bit --use_bnb_nested_quant{storage}"
    if recipe.chunks_loss:
        yield "--use_liger_kernel"
    if recipe.offloads_activations:
        yield "--activation_offloading"
    if inputs.stack == "fsdp":
        yield "--torch_compile"
    if is_fsdp:
        sharding = {
            "reshard_after_forward": split.zero_stage == 3 or recipe.offloads_weights,
            "cpu_offload": recipe.offloads_weights or recipe.offloads_optimiser,
            "cpu_ram_efficient_loading": True,
        }
        yield f"--fsdp --fsdp_config {shlex.quote(json.dumps(sharding))}"
    if uses_deepspeed:
        yield f"--deepspeed {shlex.quote(json.dumps(_deepspeed_config(run, split)))}"


def _deepspeed_config(run: TrainingRun, split: Split) -> dict[str, object]:
    recipe = run.problem.setup.recipe
    # On one GPU nothing is sharded, but offloading still needs these stages.
    least = 3 if recipe.offloads_weights else 2 if recipe.offloads_optimiser else 0
    zero: dict[str, object] = {"stage": split.zero_stage or least}
    zero |= {"offload_optimizer": _IN_HOST_RAM} if recipe.offloads_optimiser else {}
    zero |= {"offload_param": _IN_HOST_RAM} if recipe.offloads_weights else {}
    return {
        "train_micro_batch_size_per_gpu": split.micro_batch,
        "gradient_accumulation_steps": split.micro_batches,
        "bf16": {"enabled": True},
        "zero_optimization": zero,
    }


def _unsloth(run: TrainingRun, split: Split) -> str:
    inputs = run.job.inputs
    loading = {"full": "load_in_4bit=False, full_finetuning=True", "lora": "load_in_4bit=False"}
    modules = _ATTENTION_MODULES + _FEED_FORWARD_MODULES * (inputs.lora_targets == "all")
    adapters = [
        "model = FastLanguageModel.get_peft_model(",
        f'    model, r={inputs.lora_rank}, use_gradient_checkpointing="unsloth",',
        f"    target_modules={json.dumps(modules)})",
    ]
    optimiser = "adamw_8bit" if inputs.state_format == "8bit" else "adamw_torch_fused"
    lines = [
        *[f"# Start it with torchrun, on {run.gpus} GPUs in all."] * (run.gpus > 1),
        "from unsloth import FastLanguageModel",
        "from trl import SFTConfig, SFTTrainer",
        "model, tokenizer = FastLanguageModel.from_pretrained(",
        f"    {json.dumps(_model_id(run))}, max_seq_length={inputs.sequence_length},",
        f'    {loading.get(inputs.method, "load_in_4bit=True")}, use_gradient_checkpointing="unsloth")',
        *adapters * (inputs.method != "full"),
        "args = SFTConfig(",
        f'    output_dir="trial", max_steps={TRIAL_STEPS}, logging_steps=1, optim="{optimiser}",',
        f"    max_length={inputs.sequence_length}, packing=True, bf16=True,",
        f"    per_device_train_batch_size={split.micro_batch}, gradient_accumulation_steps={split.micro_batches})",
        "SFTTrainer(model=model, args=args, processing_class=tokenizer, train_dataset=YOUR_DATA).train()",
    ]
    return "\n".join(lines)


def _megatron(run: TrainingRun, split: Split) -> str:
    return _torchrun(run, "pretrain_gpt.py $MODEL_ARGS $DATA_ARGS", _megatron_flags(run, split))


def _megatron_flags(run: TrainingRun, split: Split) -> Iterator[str]:
    inputs, (shape, hardware, recipe) = run.job.inputs, run.problem.setup
    yield f"--exit-interval {TRIAL_STEPS} --log-interval 1 --seq-length {inputs.sequence_length}"
    yield f"--micro-batch-size {split.micro_batch} --global-batch-size {split.global_batch}"
    yield f"--tensor-model-parallel-size {split.tp}" + " --sequence-parallel" * bool(split.tp > 1)
    yield f"--context-parallel-size {split.cp} --pipeline-model-parallel-size {split.pp}"
    if split.pp > 1:
        stages = pipeline_stages(int(shape.layers), int(split.pp * split.virtual_stages))
        yield f"--pipeline-model-parallel-layout {shlex.quote(stages)}"
    if shape.routes:
        inside_each = split.tp if split.replicas % split.ep == 0 else 1
        yield f"--expert-model-parallel-size {split.ep} --expert-tensor-parallel-size {inside_each} --moe-grouped-gemm"
    low_precision = {"fp8": " --fp8-format hybrid", "fp4": " --fp4-format e2m1"}.get(inputs.precision, "")
    yield "--bf16 --grad-reduce-in-bf16" + low_precision * (hardware.matrix_flops > hardware.bf16_flops)
    if split.zero_stage or recipe.offloads_optimiser:
        yield "--use-distributed-optimizer --overlap-grad-reduce --overlap-param-gather"
    if split.zero_stage > 1:
        strategy = "optim_grads_params" if split.zero_stage == 3 else "optim_grads"
        yield f"--use-megatron-fsdp --data-parallel-sharding-strategy {strategy} --ckpt-format fsdp_dtensor"
    if split.recompute != NO_RECOMPUTE:
        by_layer = " --recompute-method uniform --recompute-num-layers 1" * (split.recompute == FULL)
        yield f"--recompute-granularity {RECOMPUTES[int(split.recompute)]}{by_layer}"
    if recipe.offloads_optimiser:
        yield "--optimizer-cpu-offload --use-precision-aware-optimizer"


def pipeline_stages(layers: int, stages: int) -> str:
    """Returns Megatron's layout string. The embedding, E, and the loss, L, each take the place of a layer, t."""
    each, spare = divmod(layers + END_SLOTS, stages)
    # The end stages have work of their own, so the spare layers start from the second stage.
    slots = [each + (0 < place <= spare) for place in range(stages)]
    slots[0], slots[-1] = slots[0] - 1, slots[-1] - 1
    return "E" + "|".join("t" * count for count in slots) + "L"


_WRITERS: dict[SoftwareName, Callable[[TrainingRun, Split], str]] = {
    "huggingface": _trainer,
    "deepspeed": _trainer,
    "fsdp": _trainer,
    "unsloth": _unsloth,
    "megatron": _megatron,
}
