"""The definitions of the lines of a programme, of a stage in it, and of an RL step."""

from nodehour.result.rules import Chapter
from nodehour.text.units import DATE, SHARE
from nodehour.training.report import rules as desk

LEFT_OUT = (
    "Egress, CPU nodes, evaluation, reward models and RL environments are left out, and price unless a rate is given. "
    "The range covers the speed, and not a change of plan."
)
PROGRAMME = Chapter(
    "programme",
    "A programme of stages",
    "Stages run one after another on one reservation. Its GPUs and term are sized for the confidence, which is 90% "
    "unless it is stated. A stage whose utilisation is stated is sized on that instead. One team runs every stage, so "
    "all are taken at the same point of their ranges, and no stage's error offsets another's.",
)
STAGE = Chapter(
    "stage",
    "A stage",
    "A stage takes the most of the reserved GPUs that hold it at its usual batch. Its repeats run side by side where "
    "that leaves room. Stages after the first have NAME/ in front of their keys.",
)
RL = Chapter(
    "rl",
    "An RL step",
    "The serving model times the generation, and the training model the other passes. Replies end at a steady rate, "
    "so the batch thins out until the longest is done. The slowdowns are fitted to measured RL runs.",
)

GPUS = PROGRAMME.rule(
    "gpus",
    "GPUs reserved",
    "GPUs",
    "{found:the fewest whole nodes that hold every stage and finish in time}",
    note="Searched. Above 16 nodes the counts go in steps of up to an eighth, unless every utilisation is stated.",
)
NODES = PROGRAMME.rule("nodes", "Nodes reserved", "nodes", "ceil({gpus:GPUs} ÷ {per_node:GPUs per node})")
GPU_HOURS = PROGRAMME.rule("gpu_hours", "GPU-hours of all stages", "GPU-h", "{each:the stages' GPU-hours, added}")
GAPS = PROGRAMME.rule("gap_hours", "Gaps", "h", "({each:the days after each stage, added}) × 24")
_STAGES_AND_GAPS = "{each:%s, added} + {gaps}"
HOURS = PROGRAMME.rule("wall_clock_hours", "As planned", "h", _STAGES_AND_GAPS % "the stages' hours")
PREDICTED = PROGRAMME.rule("predicted_hours", "Predicted time", "h", _STAGES_AND_GAPS % "the stages' predicted hours")
CONFIDENT = PROGRAMME.rule(
    "confident_hours", "Time at the confidence", "h", _STAGES_AND_GAPS % "the stages' hours at that chance"
)
CHANCE = PROGRAMME.rule(
    "chance_in_time",
    "Chance of finishing in time",
    SHARE,
    "{odds} ÷ (1 + {odds})",
    note="The odds are those at which the stages and gaps just fill the window or the term, whichever ends sooner.",
)
FINISH = PROGRAMME.rule("finish_date", "Planned finish", DATE, desk.DAYS_LATER % "hours as planned")
CONFIDENT_FINISH = PROGRAMME.rule(
    "confident_finish_date", "Finish at the confidence", DATE, desk.DAYS_LATER % "time at the confidence"
)
TERM_HOURS = desk.DESK.variant(
    desk.TERM_HOURS, "shortest of ({terms:requested terms}) ≥ {needed:the time to allow for}", when="stages"
)
DATASETS = PROGRAMME.rule("dataset_tb", "Data sets", "TB", "{each:the stages' data sets, added}")
CHECKPOINTS = PROGRAMME.rule(
    "checkpoints_tb",
    "Checkpoints at their peak",
    "TB",
    "{last:every run's last checkpoint} + {others:the most that running stages keep besides}",
)
STORAGE = PROGRAMME.rule("storage_tb", "Storage for all stages", "TB", "{datasets:data sets} + {checkpoints}")
WRITE = PROGRAMME.rule("write_gb_per_s", "Highest write rate needed", "GB/s", "max(0, {each:each stage's rate})")

STAGE_GPUS = desk.DESK.variant(desk.GPUS, "{found:the most of the reserved GPUs that suit it}", when="a stage")
AT_ONCE = STAGE.rule(
    "at_once", "Runs side by side", "", "min({repeats}, floor({reserved:GPUs reserved} ÷ {gpus:GPUs}))"
)
STAGE_HOURS = STAGE.rule(
    "hours", "Time, with repeats", "h", "ceil({repeats} ÷ {at_once:side by side}) × {run:wall-clock}"
)
STAGE_GPU_HOURS = STAGE.rule(
    "gpu_hours", "GPU-hours, with repeats", "GPU-h", "{repeats} × {gpus:GPUs} × {run:wall-clock}"
)

TOKENS_OF_PAIRS = desk.DESK.variant(desk.TOKENS, "{pairs} × 2 × {sequence:sequence length}", when="DPO")
TOKENS_OF_ROLLOUTS = desk.DESK.variant(
    desk.TOKENS, "{steps:RL steps} × {prompts} × {rollouts} × ({prompt} + {reply:mean reply})", when="GRPO"
)
DPO_HOURS = desk.DESK.variant(
    desk.WALL_CLOCK,
    "{passes:hours of the training passes} × (1 + 1 ÷ (3 × {fraction:LoRA fraction, or 1}))",
    when="DPO",
    note="The frozen reference model adds a forward pass, which is 2N beside full training's 6N.",
)
RL_HOURS = desk.DESK.variant(
    desk.WALL_CLOCK,
    "{steps:RL steps} × {step} ÷ 3,600 × (1 + {margin}) × {slowdown:a whole run's slowdown}",
    when="GRPO",
)
GPU_HOURS_OF_TIME = desk.DESK.variant(desk.GPU_HOURS, "{gpus:GPUs} × {run:wall-clock}", when="DPO or GRPO")

GENERATING = RL.rule("generation_gpus", "GPUs that generate", "GPUs", "{found:all, or the separate pool's}")
TRAINING = RL.rule("training_gpus", "GPUs that train", "GPUs", "{found:all, or the rest}")
ENGINE_TP = RL.rule(
    "generation_tp", "GPUs per engine replica", "GPUs", "{found:the fewest whose weights take half the memory or less}"
)
LONGEST = RL.rule("longest_tokens", "Longest reply in a step", "tokens", "{found:the limit, or the longest by chance}")
GENERATION = RL.rule(
    "generation_s",
    "Generation",
    "s",
    "sqrt(({serving:the serving model's seconds} × {slowdown})^2 + {launches:launches across the network}^2)",
)
LOGPROBS = RL.rule(
    "logprob_s", "Log-probabilities", "s", "{passes:passes, 2 with a reference} × {forward:forward pass} × {slowdown}"
)
UPDATE = RL.rule("update_s", "Update", "s", "{training:the training model's seconds} × {slowdown}")
HANDOVER = RL.rule("handover_s", "Handing over", "s", "{overhead:rewards and gathering} + {weights} ÷ {rate:GB/s}")
STEP = RL.rule("step_s", "RL step", "s", "{generation} + {logprobs:log-probabilities} + {update} + {handover}")
OVERLAPPED_STEP = RL.variant(
    STEP, "max({generation}, {logprobs:log-probabilities} + {update}) + {handover}", when="separate pools"
)
