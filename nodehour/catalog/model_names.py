"""Models' names as people type them, and what a name says of a checkpoint."""

import re
from collections import defaultdict
from collections.abc import Iterable

_FORMAT = re.compile(r"(?<![a-z])(?:(?:nv|mx)?fp[48]|int[48]|awq|gptq|gguf|w[48]a\d+|[2-8]bit)(?![a-z])", re.IGNORECASE)
_MAKER_FIRST = re.compile("^(Meta|NVIDIA)-")
_TUNING = re.compile(r"(?: (?:instruct|it|hf|base|v0\.\d|2\d{3}|bf16))+$")
_ACTIVE_SIZE = re.compile(r"(?<=\db) a\d+b$| \d+b \d+e( instruct fp8)?$")


def format_in_name(model_id: str) -> str | None:
    """The quantised format that a checkpoint's name states, such as "NVFP4", if it states one."""
    found = _FORMAT.search(model_id)
    return found.group().upper() if found else None


def search_labels(model_ids: Iterable[str]) -> dict[str, str]:
    """A label for each id, plain checkpoints first. It holds the name in words and the id, so that either finds it."""
    labels = {model_id: _label(model_id) for model_id in model_ids}
    return dict(sorted(labels.items(), key=lambda pair: (format_in_name(pair[0]) is not None, pair[1].lower())))


def name_in_words(model_id: str) -> str:
    """The checkpoint's name without its publisher, such as "Llama 3.3 70B Instruct"."""
    name = _MAKER_FIRST.sub("", model_id.rpartition("/")[2])
    return re.sub(r"(?<=\d)_(?=\d)", ".", name).replace("-", " ")  # NVIDIA writes Llama-3_3


def name_in_a_sentence(model_id: str) -> str:
    """The name as people say it, such as "Llama 3.3 70B". Words such as "a 13B model" stay as they are."""
    name = re.sub(" (Instruct|it|hf)$", "", name_in_words(model_id))
    return re.sub(r"^gemma|(?<=\d)b\b", lambda found: found[0].title(), name)  # Google's ids are in lower case


def ids_by_spoken_name(model_ids: Iterable[str]) -> dict[str, list[str]]:
    """Returns the checkpoints that each name in lower case may mean, with or without its tuning and active size."""
    ids = defaultdict(list)
    for model_id in model_ids:
        words = name_in_words(model_id).lower()
        plain = _TUNING.sub("", words)
        for name in dict.fromkeys((words, plain, _ACTIVE_SIZE.sub("", plain))):
            ids[name].append(model_id)
    return dict(ids)


def _label(model_id: str) -> str:
    # Of equal matches a list puts the shorter first, so the last word also keeps quantised copies below plain ones.
    return f"{name_in_words(model_id)} · {model_id}" + (" · quantised" if format_in_name(model_id) else "")
