"""Train a model for three steps on one GPU, and print the measured cells of a row of `pytorch_memory.csv`.

It needs torch, transformers and a CUDA GPU, and not Nodehour. Weights and tokens are random, so nothing is downloaded.
"""

import argparse
import json
import time
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM

_GB = 1e9
_STEPS = 3  # the optimiser's state exists only from the second on


def measure(
    config_path: Path, state_format: str, sequence_length: int, micro_batch: int, recompute: str
) -> dict[str, float]:
    stated = json.loads(config_path.read_text(encoding="utf-8"))
    stated.pop("auto_map", None)  # use the library's own code for the model
    config = AutoConfig.for_model(**stated)
    config.use_cache = False
    dtype = torch.bfloat16 if state_format == "bf16" else torch.float32
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype, attn_implementation="sdpa")
    model.train()
    if recompute == "full":
        model.gradient_checkpointing_enable()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5)
    tokens = torch.randint(config.vocab_size, (micro_batch, sequence_length), device="cuda")

    torch.cuda.reset_peak_memory_stats()
    for _ in range(_STEPS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        with torch.autocast("cuda", torch.bfloat16, enabled=state_format == "autocast"):
            loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        torch.cuda.synchronize()
        seconds = time.perf_counter() - start
    free, total = torch.cuda.mem_get_info()
    return {
        "peak_memory_gb": round(torch.cuda.max_memory_allocated() / _GB, 3),
        "peak_reserved_gb": round(torch.cuda.max_memory_reserved() / _GB, 3),
        "context_gb": round((total - free - torch.cuda.memory_reserved()) / _GB, 3),
        "tokens_per_s_per_gpu": round(tokens.numel() / seconds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config_path", type=Path, help="the model's config.json")
    parser.add_argument("--state-format", choices=("bf16", "autocast"), default="bf16")
    parser.add_argument("--sequence-length", type=int, default=2048)
    parser.add_argument("--micro-batch", type=int, default=2)
    parser.add_argument("--recompute", choices=("none", "full"), default="none")
    parser.add_argument("--cap-gb", type=float, help="the most that PyTorch's allocator may reserve")
    settings = vars(parser.parse_args())
    if cap_gb := settings.pop("cap_gb"):
        torch.cuda.set_per_process_memory_fraction(cap_gb * _GB / torch.cuda.mem_get_info()[1])
    try:
        print(json.dumps({"status": "complete", **measure(**settings)}))
    except torch.OutOfMemoryError:
        print(json.dumps({"status": "oom"}))


if __name__ == "__main__":
    main()
