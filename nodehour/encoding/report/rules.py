"""The definitions of the encoding workload's lines."""

from nodehour.encoding.sized import USABLE_MEMORY
from nodehour.encoding.task import BATCH_CLIPS, BATCH_TOKENS, PROCESS_GB
from nodehour.result.rules import Chapter

ENCODING = Chapter(
    "encoding",
    "Encoding",
    "Embedders, rerankers, guards and speech-to-text are sized by throughput, and take turns on the same GPUs. Each "
    "model has its own lines, such as encoding.reranker.speed.",
)
LEFT_OUT = "Left out: the vector store, parsing documents, telling speakers apart, and the time to one result."

DEMAND = ENCODING.rule(
    "demand",
    "Demand",
    "items/s",
    "{per_request:items per request} × ({rates:each use's requests per second})",
    note="The uses' peaks are added. Users at once ask again as soon as a reply at the target speed has ended.",
)
AUDIO = ENCODING.rule("audio", "Demand", "× real time", "{audio:audio hours per day} ÷ {hours:hours to transcribe it}")
SPEED = ENCODING.rule(
    "speed",
    "One GPU's speed",
    "items/s",
    "1 ÷ ({matrices:seconds in matrix products} + {memory:seconds moving activations} + {other:other seconds})",
    source="Fitted to public measurements",
    note="For one item, or one second of audio, at 16 bits. Other seconds are launches, the host and a speech decoder.",
)
GPU_TIME = ENCODING.rule("gpu_time", "GPUs kept busy", "", "{demand} ÷ {speed:one GPU's speed}")
MEMORY = ENCODING.rule(
    "memory_gb",
    "GPU memory",
    "GB",
    f"{{weights}} + {{batch:a batch's activations and cache}} + {PROCESS_GB}",
    note=f"A batch of {BATCH_TOKENS:,} tokens or {BATCH_CLIPS} clips, and a process: planning figures.",
)
USABLE = ENCODING.rule("usable_gb", "Usable memory per GPU", "GB", f"{USABLE_MEMORY} × {{visible:visible memory}}")
GPUS = ENCODING.rule(
    "gpus",
    "GPUs",
    "GPUs",
    "{sets:max(1, ceil(GPUs kept busy ÷ busy share)) for each site and set of models} + {spares:spare GPUs}",
    note="A set is the models that fit one GPU together. "
    "With hours to index, it takes at least the GPUs kept busy + GPU-hours to index ÷ those hours.",
)
BUSY = ENCODING.rule(
    "busy", "Busy at the peak", "share", "({times:the GPUs that each set keeps busy}) ÷ {gpus:working GPUs}"
)
CORPUS = ENCODING.rule(
    "corpus_gpu_hours", "GPU-hours to index", "GPU-h", "{passages} ÷ {speed:passages per second on one GPU} ÷ 3,600"
)
INDEXING = ENCODING.rule(
    "index_hours",
    "Time to index",
    "h",
    "{gpu_hours:GPU-hours to index} ÷ {free:the working GPUs' time that the busiest load leaves}",
)
