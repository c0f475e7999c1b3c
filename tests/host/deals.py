"""Deals that the host's tests share."""

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.workload import GpuPool, Period, Requests, WorkloadId
from tests.working import check_summary

# Two replicas of a 70.55B model in BF16: 141.107 GB of weights.
SERVING = {
    "model": "meta-llama/Llama-3.1-70B-Instruct",
    "replicas": 2,
    "users": 64,
    "prompt_tokens": 3_000,
    "output_tokens": 500,
    "user_tokens_per_s": 10,
    "engine": {"tp": 4},
}
SMALL = {"model": "meta-llama/Llama-3.1-8B-Instruct", "chip": "l40s", "users": 8, "engine": {"tp": 1}}


def sized(scenario, catalog=None):
    summary = nodehour.size(scenario, catalog=catalog)
    check_summary(summary)
    return summary


def served(serving=SERVING, **host):
    return sized({"serving": serving, "host": host})


def cluster(nodes, chip="h100-sxm", **host):
    return {"training": {"parameters": 7e9, "tokens": 1e12, "gpus": 8 * nodes, "chip": chip}, "host": host}


def value(summary, key):
    return summary.lines[key].value


def found(summary):
    return {each.code.removeprefix("host."): each for each in summary.sheets["host"].findings}


def ordered(summary):
    """Quantities by kind, without spares."""
    totals = {}
    for row in summary.bom.rows:
        totals[row.kind] = totals.get(row.kind, 0) + row.quantity
    return totals


def row_of(summary, kind):
    return next(row for row in summary.bom.rows if row.kind == kind)


def pool_of(chip, placement, **fields):
    usual = {"workload": WorkloadId("serving"), "period": Period(is_ongoing=True), "requests": Requests(10, 10)}
    chip = builtin_catalog().chips[chip]
    return GpuPool(chip=chip, placement=placement, model_name="M", weights_gb=16, load_gb_per_gpu=20, **usual | fields)
