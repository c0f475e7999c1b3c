import math

import pytest

from nodehour import InputError
from nodehour.evidence.slmtrainbench import runs
from nodehour.evidence.slmtrainbench.cost import frontier, offers
from nodehour.evidence.slmtrainbench.grid import BenchGrid
from tests.reference import SHARED, needs_shared

MADE_UP = b"""gpu_name,seed,model_label,actual_unique_parameters,sequence_length,batch_size,status,stable,\
tokens_per_second,model_flops_utilization_pct,peak_allocated_gb,error
G,11,S,1e8,1000,4,complete,True,900,30,10,
G,11,S,1e8,1000,8,complete,True,1500,40,20,
G,22,S,1e8,1000,8,complete,True,1700,42,20,
G,11,S,1e8,1000,16,complete,False,5000,90,40,
G,11,S,1e8,1000,32,oom,,,,80,out of memory
G,11,S,1e8,4000,2,complete,True,400,40,20,
G,11,L,4e8,1000,2,complete,True,400,50,30,
G,11,L,4e8,4000,1,oom,,,,80,out of memory
G,11,,,4000,,oom_during_model_build,,,,,out of memory
"""
GRID = BenchGrid(runs.read_runs(MADE_UP, "made-up.csv"))


def test_the_best_batch_is_the_fastest_stable_one_over_both_seeds():
    cell = GRID.cells["G", "S", 1000]
    assert (cell.best.batch, cell.best.tokens_per_s, cell.best.utilisation) == (8, 1600, 0.41)
    assert (cell.largest_fitting_batch, cell.smallest_failing_batch, cell.out_of_memory) == (16, 32, False)
    assert GRID.cells["G", "L", 4000].out_of_memory


def test_halfway_in_logarithms_is_the_geometric_mean():
    assert GRID.at("G", 2e8, 1000).tokens_per_s == pytest.approx(math.sqrt(1600 * 400))
    assert GRID.at("G", 1e8, 2000).tokens_per_s == pytest.approx(800)
    assert GRID.at("G", 1e8, 2000).batch is None


@pytest.mark.parametrize(
    ("parameters", "context"), [(5e7, 1000), (8e8, 1000), (1e8, 500), (1e8, 8000), (2e8, 2000), (4e8, 4000)]
)
def test_nothing_is_given_outside_the_region_that_ran(parameters, context):
    assert GRID.at("G", parameters, context) is None


def test_the_extract_is_whole():
    assert (len(runs.extract()), len(BenchGrid(runs.extract()).gpus)) == (308, 5)


def test_cost_and_its_frontier():
    priced = offers(BenchGrid(runs.extract()), runs.prices(), 150e6, 512)
    a100 = next(
        each
        for each in priced
        if (each.price.provider, each.price.gpu_name) == ("RunPod Secure", "NVIDIA A100 80GB PCIe")
    )
    # The benchmark's own step: 64 × 512 tokens in 438.654 ms, at USD 1.39 per hour.
    assert a100.usd_per_billion == pytest.approx(1e9 / (64 * 512) * 0.438654 / 3600 * 1.39, rel=1e-5)
    assert not a100.is_projection
    best = frontier(priced)
    for offer in priced:
        rivals = (other for other in priced if other != offer)
        beaten = any(
            o.usd_per_billion <= offer.usd_per_billion and o.hours_per_billion <= offer.hours_per_billion
            for o in rivals
        )
        assert beaten != (offer in best)


@needs_shared
def test_the_sample_of_the_released_file_reads():
    sample = runs.read_runs((SHARED / "samples/slmtrainbench_catalog_sample.csv").read_bytes(), "sample")
    cell = BenchGrid(sample).cells["NVIDIA A100 80GB PCIe", "150M", 2048]
    assert (len(sample), cell.best.batch, cell.smallest_failing_batch) == (10, 16, 64)


def test_a_complete_run_with_no_speed_is_reported_with_its_row():
    with pytest.raises(InputError, match="row 2, column tokens_per_second"):
        runs.read_runs(MADE_UP.replace(b",900,", b",,"), "made-up.csv")


@pytest.mark.parametrize("path", ["benchmark_catalog.csv", "data/benchmark_catalog.csv"])
def test_the_download_finds_the_file_in_any_folder(hub, path):
    hub.serve("/api/datasets/FAIRC/SLMTrainBench", {"siblings": [{"rfilename": "README.md"}, {"rfilename": path}]})
    hub.files[f"/datasets/FAIRC/SLMTrainBench/resolve/main/{path}"] = (200, {}, MADE_UP)
    assert len(runs.download_runs(endpoint=f"http://127.0.0.1:{hub.server_port}")) == 9


def test_a_download_that_fails_says_to_upload(hub):
    with pytest.raises(InputError, match="upload it instead"):
        runs.download_runs(endpoint=f"http://127.0.0.1:{hub.server_port}")
