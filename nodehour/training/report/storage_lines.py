"""What one run keeps on storage, written down as lines."""

from nodehour.result.rules import Chapter
from nodehour.result.worksheet import Worksheet
from nodehour.text.units import GB
from nodehour.training.run import TrainingRun
from nodehour.training.storage import BYTES_PER_TOKEN_ID, SAVING_SHARE, storage_of

STORAGE = Chapter(
    "storage",
    "Training storage",
    "The data set and the checkpoints that are kept, in usable TB, before any replication or parity.",
)
_DATASET = STORAGE.rule("dataset_tb", "Data set", "TB", f"{{tokens}} × {BYTES_PER_TOKEN_ID} ÷ 1e12", when="not stated")
_DATASET_OF_TEXT = STORAGE.variant(
    _DATASET,
    f"{{text:GB of text}} × (1 + {BYTES_PER_TOKEN_ID} ÷ {{width:bytes per token of text}}) ÷ 1,000",
    when="GB of text",
    note="The text, and its token ids.",
)
_DATASET_OF_PROMPTS = STORAGE.variant(
    _DATASET, f"{{steps:RL steps}} × {{prompts}} × {{prompt_tokens}} × {BYTES_PER_TOKEN_ID} ÷ 1e12", when="GRPO"
)
_CHECKPOINTS = STORAGE.rule(
    "checkpoints_tb", "Kept checkpoints", "TB", "{kept:checkpoints kept} × {checkpoint} ÷ 1,000"
)
_TOTAL = STORAGE.rule("total_tb", "Storage", "TB", "{dataset:data set} + {checkpoints}")
_WRITE = STORAGE.rule(
    "write_gb_per_s",
    "Write rate needed",
    "GB/s",
    f"{{checkpoint}} ÷ ({SAVING_SHARE} × {{interval}} × 3,600)",
    note=f"At which a save takes {SAVING_SHARE:.0%} of the interval between checkpoints.",
)


def add_storage(sheet: Worksheet, run: TrainingRun) -> None:
    inputs, storage, failures = run.job.inputs, storage_of(run), run.failures
    checkpoint_gb, rl = failures.checkpoint_bytes / GB, inputs.rl
    if inputs.dataset_tb is not None:
        sheet.echo(inputs, "dataset_tb", prefix=STORAGE.prefix)
    elif inputs.objective == "grpo":
        prompts = {"steps": rl.steps, "prompts": rl.prompts, "prompt_tokens": rl.prompt_tokens}
        sheet.add(_DATASET_OF_PROMPTS, storage.dataset_tb, "calculated", "", **prompts)
    elif inputs.text_gb:
        sheet.add(_DATASET_OF_TEXT, storage.dataset_tb, text=inputs.text_gb, width=inputs.bytes_per_token)
    else:
        sheet.add(_DATASET, storage.dataset_tb, tokens=run.job.tokens)
    sheet.echo(inputs, "checkpoints_kept", prefix=STORAGE.prefix)
    sheet.add(_CHECKPOINTS, storage.checkpoints_tb, kept=inputs.checkpoints_kept, checkpoint=checkpoint_gb)
    sheet.add(_TOTAL, storage.total_tb, dataset=storage.dataset_tb, checkpoints=storage.checkpoints_tb)
    sheet.add(_WRITE, storage.write_gb_per_s, checkpoint=checkpoint_gb, interval=failures.interval_hours)
