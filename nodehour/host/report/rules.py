"""The definitions of the host's lines."""

from functools import partial

from nodehour.catalog.power import BASE_KW, KW_PER_GPU_KW
from nodehour.host import fabric
from nodehour.result.rules import Chapter

LEFT_OUT = (
    "Start-up leaves out deserialising and compiling. Racks and power leave out the shared storage, and the bill "
    "leaves out uplinks, storage cabling, tax and freight. Its prices and its build are not yet confirmed."
)
HOST = Chapter(
    "host",
    "Host",
    "The budgets of the busiest machine; users, replicas and GPUs are the ones on it. A training job counts as one "
    "replica with no users. Beside serving, the training machines have the same lines under host.training, "
    "and further serving workloads under NAME/host. On shared machines a sum has a term for each workload, and each "
    "line is of the machine that needs most.",
)

MACHINES = HOST.rule(
    "machines",
    "Machines",
    "machines",
    "ceil({all_replicas:replicas} ÷ floor({per_machine:GPUs per machine} ÷ {each:GPUs per replica}))",
    note="A replica that fits one machine is never split over two.",
)
MACHINES_SPANNED = HOST.variant(
    MACHINES,
    "{all_replicas:replicas} × ceil({each:GPUs per replica} ÷ {per_machine:GPUs per machine})",
    when="a replica or a job is larger than a machine",
)
MACHINES_SPREAD = HOST.variant(
    MACHINES,
    "ceil({all_replicas:replicas} ÷ {most:the most on a machine})",
    when="packed machines would lose more than the spare replicas with one server",
)
REPLICAS = HOST.rule(
    "replicas", "Replicas on the busiest machine", "replicas", "ceil({all_replicas:replicas} ÷ {machines})"
)
GPUS = HOST.rule(
    "gpus", "GPUs in use on it", "GPUs", "min({per_machine:GPUs per machine}, {replicas} × {each:GPUs per replica})"
)
USERS = HOST.rule(
    "users", "Users on it", "users", "min({all_users:all users}, {replicas} × {users_each:users per replica})"
)
QUEUED_KV = HOST.rule("queued_kv_gb", "Queued KV", "GB", "{requests:requests queued} × {kv:KV per request}")
_RAM_BESIDE_THE_MODEL = "{queued:queued KV} + 2 × {gpus:GPUs} + 0.025 × {users} + {software_ram:software}"
RAM = HOST.rule(
    "ram_needed_gb",
    "RAM needed per machine",
    "GB",
    "32 + max({weights:one copy of the weights}, {offload}) + " + _RAM_BESIDE_THE_MODEL,
    note="32 GB is for the operating system. RAM under 1.5 × VRAM is a remark, not a failure.",
)
RAM_UNIFIED = HOST.variant(RAM, "32 + {gpu_load:the GPUs' load} + " + _RAM_BESIDE_THE_MODEL, when="memory is unified")
RAM_FITTED = HOST.rule(
    "ram_fitted_gb",
    "RAM fitted per machine",
    "GB",
    "{sold:GB as sold} × 2^30 ÷ 1e9",
    note="Memory is sold in binary gigabytes. Where the server allows, it is fitted to 1.5 × the VRAM in use.",
)
CORES = HOST.rule(
    "cores_needed",
    "Cores needed per machine",
    "cores",
    "4 + 2 × {replicas} + {gpus:GPUs} + ceil({users} ÷ 16) + ceil({logical_cpus:software's logical CPUs} ÷ {smt:SMT})",
    note="Physical cores. This is a policy, not a speed.",
)
CORES_FITTED = HOST.rule(
    "cores_fitted",
    "Cores fitted per machine",
    "cores",
    "{sockets} × {cores_each:cores per socket}",
    note="The smallest CPU that covers the budget, tokenising and eight cores per GPU.",
)
TOKENISING = HOST.rule(
    "tokenising_tokens_per_s", "Tokenising demand", "tokens/s", "{users} × {prompt} ÷ {window:arrival window}"
)
TOKENISING_CORES = HOST.rule(
    "tokenising_cores",
    "Cores busy tokenising",
    "cores",
    "{tokenising:tokenising demand} ÷ {rate:tokens/s per core}",
    note="Compared with the cores that the rest of the budget leaves. The profiles are planning figures.",
)
STORAGE = HOST.rule(
    "storage_needed_gb", "Local storage needed", "GB", "{weights:one copy of the weights} + {software_disk:software}"
)
NETWORK_IN = HOST.rule(
    "network_in_gbps",
    "Network in",
    "Gb/s",
    "{users} × ({prompt} × {width:bytes per token} + {payload}) ÷ {window:arrival window} × 8 ÷ 1e9",
)
NETWORK_OUT = HOST.rule(
    "network_out_gbps",
    "Network out",
    "Gb/s",
    "{users} × {speed:tokens/s per user} × {width:bytes per token} × 8 ÷ 1e9",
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
_shared = partial(HOST.variant, when="workloads share the machines")
MACHINES_SHARED = _shared(
    MACHINES,
    "{mixes:sum of the machines with each mix of replicas, and any that stands by}",
    note="The largest replicas go first. None is split, and no machine holds more than a workload can lose.",
)
_SHARED_TEMPLATES = {
    REPLICAS: "{replica_sum:sum of each workload's replicas}",
    GPUS: "{gpu_sum:sum of replicas × GPUs per replica}",
    USERS: "{user_sum:sum of each workload's users}",
    QUEUED_KV: "{queue_sum:sum of requests queued × KV per request}",
    RAM: "32 + ({model_sum:sum of each workload's weights or offload}) + " + _RAM_BESIDE_THE_MODEL,
    TOKENISING: "({prompt_sum:sum of users × prompt}) ÷ {window:arrival window}",
    STORAGE: "({weight_sum:sum of each workload's weights}) + {software_disk:software}",
    NETWORK_IN: "(({prompt_sum:sum of users × prompt}) × {width:bytes per token} + {users} × {payload}) "
    "÷ {window:arrival window} × 8 ÷ 1e9",
    NETWORK_OUT: "({speed_sum:sum of users × tokens/s per user}) × {width:bytes per token} × 8 ÷ 1e9",
}
SHARED = {rule: _shared(rule, template) for rule, template in _SHARED_TEMPLATES.items()}
SERVER_KW = HOST.rule(
    "server_kw",
    "Power per server, estimated",
    "kW",
    f"{{trays:machines in it}} × ({KW_PER_GPU_KW} × {{fitted:GPUs fitted}} × {{watts:W per GPU}} ÷ 1,000 + {BASE_KW})",
    note="Only where no maximum is published. The constants follow the eight-GPU DGX systems.",
)
PER_RACK = HOST.rule(
    "servers_per_rack",
    "Servers per rack",
    "servers",
    "max(1, min(floor({rack_kw:kW per rack} ÷ {kw:kW per server}), floor({rack_units:rack height} ÷ {height})))",
)

FABRIC = Chapter(
    "host_fabric",
    "Fabric and storage",
    "A fabric is ordered only when a replica or a job spans servers; leaves alone connect up to eight. "
    "Beyond that, nodes come in units of half a switch's ports, and each unit has a leaf for each port of a node.",
)
LEAVES = FABRIC.rule(
    "leaves",
    "Leaf switches",
    "switches",
    "{rails:ports per node} × ceil({nodes} ÷ {per_unit:nodes per unit})",
    source=fabric.SOURCE,
)
LEAVES_ALONE = FABRIC.variant(
    LEAVES,
    "min(2, 1 + floor({nodes} × {rails:ports per node} ÷ {per_unit:half a switch's ports}))",
    when="there are up to eight servers",
)
SPINES = FABRIC.rule(
    "spines",
    "Spine switches",
    "switches",
    "smallest of ({choices:powers of two}) ≥ {leaves} ÷ 2",
    source=fabric.SOURCE,
)
SPINES_UNDER_CORE = FABRIC.variant(SPINES, "{leaves}", when="there are more leaves than a switch has ports")
CORE_SWITCHES = FABRIC.rule("cores", "Core switches", "switches", "ceil({leaves} ÷ 2)", source=fabric.SOURCE)
NODE_CABLES = FABRIC.rule(
    "node_cables",
    "Node and manager cables",
    "cables",
    "{nodes} × {rails:ports per node} + {manager:the fabric manager's}",
    source=fabric.SOURCE,
)
UPLINKS = FABRIC.rule(
    "leaf_spine_cables", "Leaf-spine cables", "cables", "{per_unit:uplinks per leaf} × {leaves}", source=fabric.SOURCE
)
STORAGE_READ, STORAGE_WRITE = (
    FABRIC.rule(
        f"storage_{way}_gb_s",
        f"Shared storage, {way}",
        "GB/s",
        "ceil({nodes} ÷ {per_unit:nodes per unit}) × {rate:GB/s per unit}",
        source=fabric.SOURCE,
    )
    for way in ("read", "write")
)

SITE = Chapter(
    "host_site",
    "Racks and power",
    "Servers fill racks up to the limit of power or of height. Switches and management nodes join the last rack if "
    "they all fit, and otherwise have racks of their own. One whose power is not known is allowed 0.8 kW. "
    "Where several workloads are served, their part-filled racks are merged.",
)
_SERVERS_AND_THE_REST = "{servers} + {others:switches and management}"
_SEVERAL = "Given where the deal serves several workloads."
ALL_MACHINES = SITE.rule("machines", "Machines in all", "machines", "{each:sum over the workloads}", note=_SEVERAL)
ALL_GPUS = SITE.rule("gpus", "GPUs ordered", "GPUs", "{each:sum over the workloads, idle ones included}", note=_SEVERAL)
RACKS = SITE.rule("racks", "Racks", "racks", "{servers:racks of servers} + {others:further racks}")
RACK_UNITS = SITE.rule("rack_units", "Rack space", "U", _SERVERS_AND_THE_REST)
POWER = SITE.rule("power_kw", "Power", "kW", _SERVERS_AND_THE_REST, note="Maxima where published, not typical draw.")
MACHINES_OF_SITES, GPUS_OF_SITES, RACKS_OF_SITES, POWER_OF_SITES = (
    SITE.variant(rule, "{each:sum over the sites}", when="several sites")
    for rule in (ALL_MACHINES, ALL_GPUS, RACKS, POWER)
)
FACILITY_POWER = SITE.rule(
    "facility_kw",
    "Power with cooling",
    "kW",
    "{power} × {pue:PUE}",
    note="The default PUE is the 2025 average of the Uptime Institute's survey, read second-hand.",
)
WEIGHT = SITE.rule(
    "weight_kg", "Weight, where published", "kg", _SERVERS_AND_THE_REST, note="Without racks, optics and cables."
)
