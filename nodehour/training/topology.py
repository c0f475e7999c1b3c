"""Where a run's GPUs stand: in servers, racks and pods."""

from nodehour.result.summary import Rows
from nodehour.text import units
from nodehour.text.rounding import round_up
from nodehour.training.layout.setup import Hardware
from nodehour.training.layout.split import Split
from nodehour.training.run import TrainingRun

MOST_CELLS = 1_024
_FEWEST_GPUS_DRAWN = 64  # a small copy is drawn among its neighbours
_MOST_GPUS_DRAWN_SINGLY = 256


def link_name(hardware: Hardware, span_gpus: float) -> str:
    """Returns the name of the slowest link that a group spread over so many GPUs crosses."""
    if span_gpus <= hardware.domain_gpus:
        return "Fast link"
    if span_gpus <= hardware.gpus_per_node:
        return "PCIe"
    return "Network" if span_gpus <= hardware.pod_gpus else "Between pods"


def copy_rows(run: TrainingRun, split: Split) -> Rows:
    """Returns the racks of the model's first copy: a cell for each GPU, or for each server in a large copy."""
    hardware = run.problem.setup.hardware
    per_node, copy, per_stage = hardware.gpus_per_node, int(split.copy_gpus), int(split.stage_gpus)
    per_rack = per_node * hardware.servers_per_rack
    drawn = min(run.gpus, round_up(max(copy, _FEWEST_GPUS_DRAWN), per_rack))
    size = 1 if drawn <= _MOST_GPUS_DRAWN_SINGLY else per_node
    rows = []
    for gpu in range(0, min(drawn, MOST_CELLS * size), size):
        rack, server, slot = gpu // per_rack, gpu % per_rack // per_node, gpu % per_node
        place = f"Pod {gpu // hardware.pod_gpus + 1}, rack {rack + 1}, server {server + 1}"
        part = f"stage {gpu % copy // per_stage + 1} of copy {gpu // copy + 1}"
        ranks = f", GPU {slot + 1}: TP rank {gpu % split.tp + 1}, CP rank {gpu // split.tp % split.cp + 1}, "
        rows.append(
            {
                "left": rack + 0.56 + 0.88 * slot / per_node,
                "right": rack + 0.56 + 0.88 * (slot + (0.85 if size == 1 else size)) / per_node,
                "bottom": server + 0.58,
                "top": server + 1.42,
                "stage": gpu // per_stage + 1 if gpu < copy else None,
                "is_server": size > 1,
                "caption": place + (ranks if size == 1 else ": ") + part,
            }
        )
    return rows


def pod_rows(run: TrainingRun, split: Split) -> Rows:
    """One copy, a rack, each pod and the whole."""
    hardware = run.problem.setup.hardware
    full_pods, rest = divmod(run.gpus, hardware.pod_gpus)
    groups = {
        "One server": min(run.gpus, hardware.gpus_per_node),
        "One rack": min(run.gpus, hardware.gpus_per_node * hardware.servers_per_rack),
        "One copy": int(split.copy_gpus),
    }
    if run.gpus > hardware.pod_gpus:
        groups[f"A full pod ({full_pods:,} of them)"] = hardware.pod_gpus
        groups |= {"The last pod": rest} if rest else {}
    return [
        {
            "name": name,
            "amount": float(gpus),
            "text": units.count(gpus, "GPU"),
            "chosen": name == "One copy",
        }
        for name, gpus in (groups | {"The cluster": run.gpus}).items()
    ]
