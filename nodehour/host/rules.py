"""The definitions of the host's lines."""

from nodehour.rules import Chapter

LEFT_OUT = "Storage and fabric traffic are left out, and start-up leaves out deserialising and compiling."
HOST = Chapter(
    "host",
    "Host",
    f"Four budgets for the busiest machine; users, replicas and GPUs are the ones on it. {LEFT_OUT}",
)

MACHINES = HOST.rule("machines", "Machines", "machines", "{nodes:the deployment's nodes}")
REPLICAS = HOST.rule("replicas", "Replicas on the busiest machine", "replicas", "ceil({replicas} ÷ {machines})")
GPUS = HOST.rule(
    "gpus", "GPUs in use on it", "GPUs", "min({per_machine:GPUs a machine}, {replicas} × {each:GPUs a replica})"
)
USERS = HOST.rule("users", "Users on it", "users", "min({users:all users}, {replicas} × {each:users a replica})")
RAM = HOST.rule(
    "ram_needed_gb",
    "RAM needed",
    "GB",
    "32 + max({weights:one copy of the weights}, {offload}) + 2 × {gpus:GPUs} + 0.025 × {users}",
    note="32 GB is for the operating system. RAM under 1.5 × VRAM is a remark, not a failure.",
)
CORES = HOST.rule(
    "cores_needed",
    "Cores needed",
    "cores",
    "4 + 2 × {replicas} + {gpus:GPUs} + ceil({users} ÷ 16)",
    note="Physical cores. This is a policy, not a speed.",
)
NETWORK_IN = HOST.rule(
    "network_in_gbps",
    "Network in",
    "Gb/s",
    "{users} × ({prompt} × {width:bytes a token} + {payload}) ÷ {window:arrival window} × 8 ÷ 1e9",
)
NETWORK_OUT = HOST.rule(
    "network_out_gbps",
    "Network out",
    "Gb/s",
    "{users} × {speed:tokens/s a user} × {width:bytes a token} × 8 ÷ 1e9",
    note="With no speed stated, each user is given 30 tokens/s.",
)
NETWORK = HOST.rule(
    "network_needed_gbps",
    "Network needed",
    "Gb/s",
    "max({inbound:in}, {outbound:out})",
    note="Compared with one port. Directions and ports are never added.",
)
STARTUP_OVERLAPPED = HOST.rule(
    "startup_overlapped_s",
    "Start-up, overlapped",
    "s",
    "{weights} ÷ min({read:read rate}, {transfer:transfer rate}) + {init:initialisation}",
)
STARTUP_SERIAL = HOST.rule(
    "startup_serial_s",
    "Start-up, serial",
    "s",
    "{weights} ÷ {read:read rate} + {weights} ÷ {transfer:transfer rate} + {init:initialisation}",
)
