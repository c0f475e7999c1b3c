"""Finds a chip by a name such as "NVIDIA A100-SXM4-80GB", which is parsed into a model, a form and a memory size."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from nodehour.catalog.chips import Chip

# Words that tell no chip from another. Any word that is not listed belongs to the model, so A10G is no A10.
_DECORATION = (
    r"nvidia|amd|intel|habana|tesla|geforce|instinct|rtx|gpus?|tensor|core|accelerator|graphics|card|generation|gen"
    r"|server|edition|se|blackwell|hopper|ampere|lovelace|ultra|grace|superchip|mega|hbm\d?e?|gddr\d?x?|vram|nvl72"
    r"|infiniband|ib|nvlink|with|r|tm"
)
_FORMS = {"sxm": r"sxm\d?|hgx|oam", "pcie": r"pcie(?:[345])?", "nvl": "nvl"}
_MEMORY = r"(?<![a-z\d.])(\d{1,6}(?:\.\d+)?) ?(gib|gb|g|mib|mb)(?![a-z\d])"
_COUNT = (
    r"(?<![\w.])(?<!gaudi )(\d{1,3}) ?(?:[x×*](?! ?\d{1,2}\b|large)|-?gpus?\b(?: (?:node|server|instance))?)"
    r"|(?:(?<=[\s(\d-])(?<!pcie )[x×*] ?|:)(\d{1,2})\b"
)
# A driver reports less than the label, and a B200 is advertised with more. An H100 NVL has 17% more than an H100.
_MEMORY_TOLERANCE = 0.12
_GRACE_MEMORY_GB = (120, 240, 480)  # nvidia-smi names a GH200 by its CPU's memory


class ChipName(NamedTuple):
    model: str
    form: str | None = None
    memory_gb: float | None = None


def split_count(text: str) -> tuple[int | None, str]:
    """Returns the count in "8x H100", "H100 x8" or "H100:8", and the name without it."""
    found = re.search(_COUNT, text[:200].replace("_", " "), re.IGNORECASE)
    if not found:
        return None, text
    return int(found[1] or found[2]), f"{text[: found.start()]} {text[found.end() :]}".strip(" ()")


@lru_cache(maxsize=8_192)
def parse_chip_name(text: str) -> ChipName:
    text = re.sub(r"pci[ -]?e(xpress)?( ?gen ?\d)?", " pcie ", text[:200].lower().replace("_", " "))
    memory_gb = None
    if memory := re.search(_MEMORY, text):
        memory_gb = float(memory[1]) / (1_024 if memory[2][0] == "m" else 1)
        text = text.replace(memory[0], " ", 1)
    form, model = None, []
    for word in re.findall(r"[^\W_]+", re.sub(r"(?<=\d)(?=sxm|nvl)|(?<=\brtx)", " ", text)):
        if named := next((form for form, pattern in _FORMS.items() if re.fullmatch(pattern, word)), None):
            form = form if form == "nvl" else named  # an NVL is a PCIe card too
        elif not re.fullmatch(_DECORATION, word):
            model.append(word)
    if model == ["gh200"] and memory_gb in _GRACE_MEMORY_GB:
        memory_gb = None
    if model == ["a100"] and "tesla" in text and not memory_gb:
        memory_gb = 40  # Google Cloud's nvidia-tesla-a100
    return ChipName("".join(model), form, memory_gb)


class ChipsByModel:
    """The catalogue's chips, grouped by the model in each of their names."""

    def __init__(self, chips: Iterable[Chip]) -> None:
        self._variants: defaultdict[str, list[Chip]] = defaultdict(list)
        self._forms: dict[str, str] = {}
        for chip in chips:
            names = [parse_chip_name(name) for name in (chip.name, chip.id, *chip.aliases.split("|")) if name]
            usual_form = "sxm" if chip.comes_on_a_board else "pcie"
            self._forms[chip.id] = next((name.form for name in names if name.form), usual_form)
            for model in {name.model for name in names} - {""}:
                # The chip that goes by the bare model, as the 80 GB SXM does by "A100", is the usual one.
                self._variants[model].insert(0 if ChipName(model) in names else len(self._variants[model]), chip)

    def variants(self, model: str) -> list[Chip]:
        return self._variants.get(model, [])

    def find(self, name: ChipName) -> Chip | None:
        """Returns the usual chip of this model among those with the form and the memory that the name gives."""
        variants = chips = self.variants(name.model)
        if wanted := name.memory_gb:
            misses = {chip.id: abs(wanted / chip.memory_gb - 1) for chip in chips}
            chips = [chip for chip in chips if misses[chip.id] <= min(_MEMORY_TOLERANCE, *misses.values())]
        if name.form:
            in_form = [chip for chip in chips if self._forms[chip.id] == name.form]
            chips = in_form or [chip for chip in chips if (self._forms[chip.id], name.form) == ("nvl", "pcie")]
        return min(chips, key=lambda chip: chip.memory_gb != variants[0].memory_gb, default=None)
