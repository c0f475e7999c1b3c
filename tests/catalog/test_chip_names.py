"""Chips as nvidia-smi, clouds and people name them."""

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.chip_names import split_count

NAMES = {
    "h100-sxm": "NVIDIA H100 80GB HBM3|H100-SXM5-80GB|HGX H100|nvidia-h100-80gb|nvidia-h100-mega-80gb|H100SXM5",
    "h100-pcie": "NVIDIA H100 PCIe|H100 PCIe (80GB)|H100-PCIE-80GB|H100 PCI-E Gen5",
    "h100-nvl": "NVIDIA H100 NVL|H100 94GB|H100 PCIe 94GB|H100 NVL 95830MiB",
    "h200": "NVIDIA H200|H200 SXM5 141GB|H200 141GB HBM3e",
    "h200-nvl": "H200 PCIe",
    "a100-80": "NVIDIA A100-SXM4-80GB|A100 SXM|A100_80GB|A100 (80 GB)|NVIDIA A100 Tensor Core GPU",
    "a100-40": "NVIDIA A100-SXM4-40GB|A100 40960MiB|nvidia-tesla-a100",
    "a100-80-pcie": "NVIDIA A100 80GB PCIe",
    "b200": "NVIDIA B200|B200 192GB|B200 SXM6",
    "gh200": "NVIDIA GH200 480GB|GH200 Grace Hopper Superchip",
    "gh200-144": "NVIDIA GH200 144G HBM3e",
    "rtx-a6000": "A6000|NVIDIA RTX A6000|RTXA6000|A6000 48GB",
    "rtx-6000-ada": "NVIDIA RTX 6000 Ada Generation|RTX6000-Ada|6000Ada",
    "rtx-pro-6000": "NVIDIA RTX PRO 6000 Blackwell Server Edition|RTXPRO6000",
    "rtx-4090": "NVIDIA GeForce RTX 4090|4090|RTX4090 24GB",
    "mi300x": "AMD Instinct MI300X|AMD Instinct MI300X OAM|MI300X 192GB",
    "gaudi3": "Intel Gaudi3|Habana Gaudi 3",
    "l40s": "NVIDIA L40S|L40S 46068MiB|L40S PCIe",
    "l4": "nvidia-l4|L4 24GB",
}


@pytest.mark.parametrize(("id", "name"), [(id, name) for id, names in NAMES.items() for name in names.split("|")])
def test_a_name_finds_its_chip(id, name):
    assert builtin_catalog().find_chip(name).id == id


@pytest.mark.parametrize(
    "name",
    [
        *("A1000", "H1000", "H10", "A10X", "L400", "MI300A", "RTX 6000", "RTX 4090 D", "RTX 4090 48GB", "H100 40GB"),
        *("B200 NVL", "H100 MIG 1g.10gb", "8x H100", "DGX H100", "H100 or A100", "NVIDIA", "80GB", "SXM", ""),
    ],
)
def test_a_name_that_only_resembles_a_chip_finds_none(name):
    assert builtin_catalog().find_chip(name) is None


def test_every_chip_is_found_by_its_vendor_name_and_memory():
    catalog = builtin_catalog()
    for chip in catalog.chips.values():
        memory = "" if "GB" in chip.name[1:] else f"{chip.memory_gb:g}GB"
        assert catalog.find_chip(f"{chip.vendor} {chip.name} {memory}") is chip


@pytest.mark.parametrize(
    ("text", "count"),
    [
        *((text, 8) for text in ("8x H100", "8 × H100", "H100 x8", "H100:8", "H100 (8 GPUs)", "gpu_8x_h100_sxm5")),
        *(("RTX 4090 x2", 2), ("Gaudi 3 x8", 8), ("MI300X 192GB", None), ("Gaudi 3 GPU", None)),
    ],
)
def test_a_count_is_split_from_the_name(text, count):
    found, name = split_count(text)
    assert found == count and builtin_catalog().find_chip(name)


def test_a_scenario_may_name_its_chip_as_nvidia_smi_does():
    sized = [
        nodehour.size({"serving": {"parameters": "8B", "users": 8, "chip": name}})
        for name in NAMES["a100-40"].split("|")
    ]
    assert {summary.lines["serving.memory_gb"].value for summary in sized} == {40}
