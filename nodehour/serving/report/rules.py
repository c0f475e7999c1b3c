"""The definitions of the serving desk's and the serving plan's lines."""

from nodehour.result.rules import Chapter, Rule
from nodehour.text.units import DATE

LEFT_OUT = "Tokens/s counts output tokens. No state certifies kernel or interconnect support, availability or latency."
DESK = Chapter(
    "serving_desk",
    "Serving desk",
    "The rule of thumb: weights plus a headroom decide the GPUs in a replica, and one benchmark decides the replicas. "
    "It uses the memory on the chip's label and knows nothing of users or context, so its replicas are then checked "
    "against the predicted speed, the stated lengths and the spares wanted.",
)
PLAN = Chapter(
    "serving_plan",
    "Serving plan",
    "Once a demand or hardware is stated, the plan heads the page. A replica's capacity is the highest load at which "
    "it holds its requests and meets the targets in steady traffic, on the central prediction. The count is the "
    "least, over shapes, of the demand ÷ that capacity, in whole replicas, plus spares. The shapes follow from the "
    "model and the machine alone: for each size the widest TP, with pipeline stages for the rest; narrower TP where "
    "TP copies the cache; and TP up to 8 across small machines. At most two thirds of a pipeline's memory is counted "
    "as cache, so that it is not chosen for a little more room. On owned GPUs the plan keeps the simplest shape that "
    "serves the demand, or with none stated the one that serves most. Each GPU needs an equal share of the query "
    f"heads, and of the KV heads or a copy of one. Replicas tile a machine or fill whole ones. {LEFT_OUT}",
)
TERM = Chapter("serving", "Serving term", "What the deployment reserves over a term.")

WEIGHTS = DESK.rule(
    "weights_gb",
    "Weights",
    "GB",
    "{parameters} × {width:bytes per parameter} ÷ 1e9",
    note="2 bytes at 16 bits, 1 at 8 and 0.5 at 4.",
)
REPLICA_MEMORY = DESK.rule("replica_memory_gb", "Memory per replica", "GB", "{weights} × (1 + {headroom})")
DESK_GPUS_PER_REPLICA = DESK.rule(
    "gpus_per_replica",
    "GPUs per replica",
    "GPUs",
    "smallest of (1, 2, 4, 8) ≥ {memory:memory per replica} ÷ {label:chip memory}",
)
DESK_NODES_PER_REPLICA = DESK.variant(
    DESK_GPUS_PER_REPLICA,
    "ceil({memory:memory per replica} ÷ {label:chip memory} ÷ {per_node:GPUs per node}) × {per_node:GPUs per node}",
    when="more than 8 GPUs",
)
_CARRIED = (
    "{measured:measured tokens/s} × ({gpus:GPUs per replica} × {bandwidth}) ÷ "
    "({gpus_there:GPUs measured} × {bandwidth_there:their bandwidth})"
)
DESK_RATE = DESK.rule(
    "replica_tokens_per_s",
    "Tokens/s per replica",
    "tokens/s",
    _CARRIED,
    note="Decoding is bound by memory bandwidth. On another chip or GPU count the figure is marked to confirm.",
)
DESK_REPLICAS = DESK.rule(
    "replicas", "Replicas", "replicas", "ceil({target:target tokens/s} ÷ {rate:tokens/s per replica})"
)
STARTING_REPLICAS = DESK.variant(
    DESK_REPLICAS,
    "max(1, floor(2 × {per_node:GPUs per node} ÷ {gpus:GPUs per replica}))",
    when="no measurement or no target",
    note="What two nodes hold: a starting shape, not a sizing.",
)

TP = PLAN.rule(
    "tp", "Tensor parallel (TP)", "GPUs", "{gpus:GPUs per replica, as searched} ÷ {pp:PP}", when="not stated"
)
PP = PLAN.rule("pp", "Pipeline stages (PP)", "", "{gpus:GPUs per replica, as searched} ÷ {tp:TP}", when="not stated")
PLAN_GPUS_PER_REPLICA = PLAN.rule("gpus_per_replica", "GPUs per replica", "GPUs", "{tp:TP} × {pp:PP}")
MOST_USERS_PER_REPLICA = PLAN.rule(
    "most_users_per_replica",
    "Users that one replica can take",
    "users",
    "min({fit:users that fit a replica}, {fast:users within the speed targets, as searched})",
    note="At the confidence that is bought. For a pipeline that the search chose, within two thirds of its memory.",
)
MOST_USERS_AT_RATE = PLAN.variant(
    MOST_USERS_PER_REPLICA,
    "min({fit:users that fit a replica}, max(1, floor({rate:requests per second that one replica can take} × "
    "{seconds:seconds that a request then takes})))",
    when="a rate",
)
MOST_REQUESTS_PER_REPLICA = PLAN.rule(
    "most_requests_per_replica",
    "Requests per second that one replica can take",
    "",
    "min({sustained:95% of the highest stable rate}, {fast:the rate within the speed targets, as searched})",
    when="a rate",
    note="At the highest stable rate every slot in the cache is taken, and the queue has no end.",
)
_FOR_USERS = "ceil({users} ÷ {most:users that one replica can take})"
_FOR_BOTH = f"max({_FOR_USERS}, ceil({{target:target tokens/s}} ÷ {{rate:tokens/s of a full replica}}))"
_FOR_RATE = "max(1, ceil({requests:requests per second} ÷ {most:requests per second that one replica can take}))"
PLAN_REPLICAS = PLAN.rule("replicas", "Replicas", "replicas", _FOR_USERS)
REPLICAS_FOR_BOTH = PLAN.variant(PLAN_REPLICAS, _FOR_BOTH, when="a target throughput")
REPLICAS_FOR_RATE = PLAN.variant(PLAN_REPLICAS, _FOR_RATE, when="a rate")
REPLICAS_OWNED = PLAN.variant(
    PLAN_REPLICAS, "max(1, floor({owned:GPUs owned} ÷ {gpus:GPUs per replica}))", when="GPUs owned"
)
REPLICAS_OWNED_UNEVEN = PLAN.variant(
    PLAN_REPLICAS,
    "{usable:owned GPUs that such replicas can use} ÷ {gpus:GPUs per replica}",
    when="GPUs owned, and a shape that does not suit the machines",
)
REPLICAS_WITH_SPARES = PLAN.variant(
    PLAN_REPLICAS,
    "{working:working replicas} + {spare:replicas lost in a failure}",
    when="able to lose a replica or a server",
    note="To lose a server, the replicas are spread evenly over one more machine than they need.",
)
WORKING = PLAN.rule("working_replicas", "Working replicas", "replicas", _FOR_USERS, when="there are spares")
WORKING_FOR_BOTH = PLAN.variant(WORKING, _FOR_BOTH, when="there are spares and a target throughput")
WORKING_FOR_RATE = PLAN.variant(WORKING, _FOR_RATE, when="there are spares and a rate")
WORKING_OF_STATED = PLAN.variant(
    WORKING, "max(1, {replicas} − {spare:replicas lost in a failure})", when="spares among stated replicas or GPUs"
)
USERS_PER_REPLICA = PLAN.rule(
    "users_per_replica", "Users on the busiest replica", "users", "ceil({users} ÷ {replicas:working replicas})"
)
USERS_PER_REPLICA_AT_RATE = PLAN.variant(
    USERS_PER_REPLICA,
    "min({fit:users that fit a replica}, max(1, ceil({rate:its requests per second} × {seconds:seconds for each})))",
    when="a rate",
    note="The mean number in flight, by Little's law.",
)
EXPECTED_GPUS = PLAN.rule(
    "expected_gpus",
    "GPUs, expected",
    "GPUs",
    "{replicas:replicas needed, with spares} × {gpus:GPUs per replica}",
    source="Nodehour's model, scored against measured deployments",
    note="The range holds 8 in 10 deployments by publishers left out of the fit. It is one factor on the load that "
    "speed allows a replica, so a count that memory sets has no range. Your own measurement narrows it.",
)
CAUTIOUS_GPUS = PLAN.rule(
    "cautious_gpus",
    "GPUs, cautious",
    "GPUs",
    "{replicas:replicas needed at the cautious capacity, with spares} × {gpus:GPUs per replica}",
    note="The top of the expected count's range. Its shape may differ.",
)
USERS_THAT_FIT = PLAN.rule(
    "users_that_fit", "Users that fit", "users", "{replicas:working replicas} × {fit:users that fit a replica}"
)
MOST_USERS = PLAN.rule(
    "most_users",
    "Users at the target speed",
    "users",
    "{replicas:working replicas} × {most:users that one replica can take}",
)
IDLE_GPUS = PLAN.rule("idle_gpus", "Idle GPUs", "GPUs", "max(0, {owned:GPUs owned} − {gpus:GPUs})", when="GPUs owned")


def _placement_rules(chapter: Chapter) -> tuple[Rule, Rule, Rule]:
    gpus = chapter.rule("gpus", "GPUs", "GPUs", "{replicas} × {gpus:GPUs per replica}")
    nodes = chapter.rule(
        "nodes", "Nodes", "nodes", "ceil({replicas} ÷ floor({per_node:GPUs per node} ÷ {gpus:GPUs per replica}))"
    )
    spanning = chapter.variant(
        nodes, "{replicas} × ceil({gpus:GPUs per replica} ÷ {per_node:GPUs per node})", when="a replica spans nodes"
    )
    return gpus, nodes, spanning


DESK_PLACEMENT = _placement_rules(DESK)
PLAN_PLACEMENT = _placement_rules(PLAN)
POOLS_GPUS = PLAN.variant(PLAN_PLACEMENT[0], "{decode:GPUs for decode} + {prefill:GPUs for prefill}", when="two pools")
POOLS_NODES = PLAN.variant(
    PLAN_PLACEMENT[1], "{decode:nodes for decode} + {prefill:nodes for prefill}", when="two pools"
)
EXPECTED_IN_POOLS = PLAN.variant(
    EXPECTED_GPUS, "{replicas:decode workers} × {gpus:GPUs per replica} + {prefill:GPUs for prefill}", when="two pools"
)
CAUTIOUS_IN_POOLS = PLAN.variant(
    CAUTIOUS_GPUS, "{replicas:decode workers} × {gpus:GPUs per replica} + {prefill:GPUs for prefill}", when="two pools"
)
MOST_USERS_IN_POOLS = PLAN.variant(
    MOST_USERS,
    "min({replicas:working replicas} × {most:users a replica can take}, {read:users within the prefill pool's rate})",
    when="two pools",
)

RESERVED = TERM.rule("reserved_gpu_hours", "Reserved", "GPU-h", "{gpus:GPUs} × {hours:term hours}")
TERM_END = TERM.rule("term_end", "Term ends", DATE, "{start} + floor({hours:term hours} ÷ 24)")
