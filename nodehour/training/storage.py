"""What training keeps on shared storage, and how fast it must write."""

from collections.abc import Sequence

from nodehour.text.units import GB, SECONDS_PER_HOUR, TERA
from nodehour.training.run import TrainingRun
from nodehour.workload import Storage

BYTES_PER_TOKEN_ID = 4  # a vocabulary of over 65,536 entries does not fit two
SAVING_SHARE = 0.05  # of each interval, the most that writing a checkpoint should take


def dataset_tb(run: TrainingRun) -> float:
    """Returns the stated size, or else that of the token ids, with the text that they came from if it was given."""
    inputs = run.job.inputs
    if inputs.dataset_tb is not None:
        return inputs.dataset_tb
    if inputs.objective == "grpo":  # the replies are written as it goes
        return inputs.rl.steps * inputs.rl.prompts * inputs.rl.prompt_tokens * BYTES_PER_TOKEN_ID / TERA
    if inputs.text_gb:
        return inputs.text_gb * GB * (1 + BYTES_PER_TOKEN_ID / inputs.bytes_per_token) / TERA
    return run.job.tokens * BYTES_PER_TOKEN_ID / TERA


def storage_of(run: TrainingRun) -> Storage:
    failures = run.failures
    write = failures.checkpoint_bytes / GB / (SAVING_SHARE * failures.interval_hours * SECONDS_PER_HOUR)
    return Storage(dataset_tb(run), run.job.inputs.checkpoints_kept * failures.checkpoint_bytes / TERA, write)


def storage_in_turn(stages: Sequence[tuple[TrainingRun, int]]) -> Storage:
    """Returns the most that stages need, given each one's run and how many of its repeats run at once.

    Every data set stays, and so does the last checkpoint of every run. The others go when their run ends.
    """
    needs = [(storage_of(run), run.job.inputs, at_once) for run, at_once in stages]
    last = sum(each.checkpoints_tb / inputs.checkpoints_kept * inputs.repeats for each, inputs, _ in needs)
    others = max(each.checkpoints_tb * (1 - 1 / inputs.checkpoints_kept) * at_once for each, inputs, at_once in needs)
    write = max(each.write_gb_per_s * at_once for each, _, at_once in needs)
    return Storage(sum(each.dataset_tb for each, _, _ in needs), last + others, write)
