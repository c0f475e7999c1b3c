"""Published runs as presets, and their figures beside the desk's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from nodehour.catalog.training_runs import WholeRun, whole_runs
from nodehour.result.summary import Rows
from nodehour.text import units
from nodehour.training.report.speed_lines import attention_flops
from nodehour.training.run import Forecast, TrainingRun

_LLAMA_3_PAPER = "https://arxiv.org/abs/2407.21783"
_GPT_3 = {"model_type": "gpt2", "n_layer": 96, "n_embd": 12288, "n_head": 96, "n_positions": 2048, "vocab_size": 50257}


@dataclass(frozen=True)
class RunPreset:
    """A preset holds a published run's inputs, and for each quantity the published value and its source."""

    publisher: str
    training: Mapping[str, Any]
    figures: Mapping[str, tuple[float, str]] = field(default_factory=dict)
    note: str = ""


def _llama_3(gpus: int, sequence_length: int, cp: int, tflops: float, whole: WholeRun | None = None) -> RunPreset:
    training = {
        "model": "meta-llama/Meta-Llama-3.1-405B",
        "tokens": 15.6e12,
        "chip": "h100-sxm",
        "gpus": gpus,
        "sequence_length": sequence_length,
        "stack": "tuned",
        "layout": {"tp": 8, "cp": cp, "pp": 16, "micro_batch": 1, "global_batch": 2**24 // sequence_length},
    }
    figures = {"tflops": (tflops, _LLAMA_3_PAPER)} | (
        {"gpu_hours": (whole.gpu_hours, whole.source_url)} if whole else {}
    )
    note = "The real run passed through all three layouts; here each takes all the tokens. "
    return RunPreset("Meta", training, figures, note + "Its TFLOPS are read as 6N + 12 L h s, which is an assumption.")


def _whole_run_preset(run: WholeRun) -> RunPreset:
    given = {"parameters": run.parameters, "tokens": run.tokens, "chip": run.chip, "gpus": run.gpus}
    training = given | ({"sequence_length": run.sequence_length} if run.sequence_length else {})
    note = "The published hours leave out downtime." if run.leaves_out_downtime else ""
    return RunPreset(
        run.credit,
        training,
        {"gpu_hours": (run.gpu_hours, run.source_url)},
        f"The prediction is for a typical shape, with a slowdown that is fitted to runs like this. {note}".strip(),
    )


@cache
def presets() -> Mapping[str, RunPreset]:
    runs = {run.name: run for run in whole_runs()}
    opt, llama = runs.pop("opt-175b"), runs.pop("llama3.1-405b")
    gpt_3 = RunPreset(
        opt.credit,
        {"config": _GPT_3, "tokens": 300e9, "sequence_length": 2_048, "chip": "a100-80", "gpus": 1_024},
        {
            "flops": (3.14e23, "As commonly quoted, and not checked against the GPT-3 paper"),
            "gpu_hours": (opt.gpu_hours, opt.source_url),
        },
        "GPT-3 ran on V100s. The GPUs and hours are those of OPT-175B, a run of the same size, without its downtime. "
        "The prediction is for today's software.",
    )
    return {
        "GPT-3 175B": gpt_3,
        "Llama 3 405B on 8,192 GPUs": _llama_3(8_192, 8_192, 1, 430),
        "Llama 3 405B on 16,384 GPUs": _llama_3(16_384, 8_192, 1, 400, llama),
        "Llama 3 405B, long context": _llama_3(16_384, 131_072, 16, 380),
        **{f"{run.name} ({run.credit})": _whole_run_preset(run) for run in runs.values() if run.gpus},
    }


def preset_in(stated: Mapping[str, Any]) -> str | None:
    """Returns the name of the preset whose inputs all still stand in this stated training run, if one's do."""
    return next((name for name, preset in presets().items() if _contains(stated, preset.training)), None)


def _contains(stated: object, wanted: object) -> bool:
    if isinstance(stated, Mapping) and isinstance(wanted, Mapping):
        return all(_contains(stated.get(name), value) for name, value in wanted.items())
    return stated == wanted


def beside_published(run: TrainingRun, forecast: Forecast | None) -> Rows:
    name = preset_in(run.job.inputs.model_dump(exclude_unset=True))
    if name is None or forecast is None:
        return []
    job, preset, speeds = run.job, presets()[name], (forecast.speed, forecast.slow, forecast.fast)
    per_token = job.flops_per_token + attention_flops(forecast)
    by_parts = 3 * job.architecture.forward_flops_per_token(job.inputs.sequence_length).total * job.tokens
    ours = {
        "flops": ("Compute", "FLOPs", job.flops, [by_parts] * 3),
        "tflops": (
            "Rate per GPU",
            "TFLOPS",
            run.peak_tflops * job.inputs.utilisation * per_token * job.tokens / job.flops,
            [per_token * speed / units.TERA for speed in speeds],
        ),
        "gpu_hours": (
            "GPU-hours",
            "GPU-h",
            run.desk_gpu_hours,
            [forecast.hours_at(speed) * run.gpus for speed in speeds],
        ),
    }
    rows = []
    for quantity, (published, source) in preset.figures.items():
        label, unit, desk, (checked, *ends) = ours[quantity]
        figures = {"published": published, "desk": desk, "checked": checked, "low": min(ends), "high": max(ends)}
        rows.append({"run": name, "quantity": label, "unit": unit, **figures, "source": source, "note": preset.note})
    return rows
