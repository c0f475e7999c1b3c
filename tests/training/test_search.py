"""The layout search against timing every candidate."""

import numpy as np
import pytest

from nodehour.catalog import builtin_catalog
from nodehour.catalog.fitted import fitted_speed
from nodehour.scenario.training import Training
from nodehour.training.layout.candidates import candidates
from nodehour.training.layout.fit import least_memory_layout
from nodehour.training.layout.memory import peak_memory
from nodehour.training.layout.search import search, suits_batch
from nodehour.training.layout.speed import step_time, tokens_per_s_per_gpu
from nodehour.training.sized import train

LLAMA_8B, LLAMA_70B = "meta-llama/Meta-Llama-3.1-8B", "meta-llama/Meta-Llama-3.1-70B"


@pytest.mark.parametrize(
    "stated",
    [
        {"model": LLAMA_8B, "gpus": 64},
        {"model": LLAMA_8B, "gpus": 8, "sequence_length": 32_768, "stack": "eager"},
        {"model": LLAMA_8B, "gpus": 2, "method": "lora", "chip": "l40s"},
        {"model": LLAMA_70B, "gpus": 24},
        {"model": LLAMA_70B, "gpus": 512, "layout": {"recompute": "selective"}},
        {"model": "deepseek-ai/DeepSeek-V3", "gpus": 2_048},
    ],
)
def test_each_ranked_layout_is_the_fastest_of_its_way_to_split(stated):
    problem, gpus = (
        train(Training.model_validate({"tokens": 1e12, **stated}), builtin_catalog()).run.problem,
        stated["gpus"],
    )
    setup, every = problem.setup, candidates(problem, gpus)
    fits = peak_memory(setup, every).total <= 0.85 * setup.hardware.memory_bytes
    speeds = tokens_per_s_per_gpu(setup, every, step_time(setup, every, fitted_speed("training").constants))
    allowed = np.flatnonzero(fits & suits_batch(problem, gpus, every, fits))
    fastest = {}
    for split in map(every.at, sorted(allowed, key=lambda place: -speeds[place])):
        fastest.setdefault(str(split), split)

    found = search(problem, gpus)
    assert found.ranked == tuple(fastest.values())[:8]
    assert found.best.tokens_per_s_per_gpu == pytest.approx(speeds[allowed].max())


@pytest.mark.parametrize("stated", [{"model": LLAMA_70B}, {"model": "deepseek-ai/DeepSeek-V3", "method": "qlora"}])
def test_the_leanest_layout_is_each_chips_own_though_chips_share_the_work(stated):
    for chip in ("h100-sxm", "l40s", "mi300x", "gb200", "a100-80-pcie"):
        training = Training.model_validate({"tokens": 1e12, "gpus": 256, "chip": chip, **stated})
        problem = train(training, builtin_catalog()).run.problem
        lean = candidates(problem, 256, lean=True)
        peaks = peak_memory(problem.setup, lean).total
        assert least_memory_layout(problem, 256) == (lean.at(peaks.argmin()), peaks.min())
