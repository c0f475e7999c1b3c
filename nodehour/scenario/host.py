"""The inputs that describe the machines behind a deal, their software and their site."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour.errors import check_unique
from nodehour.scenario.fields import ANY_CASE, Count, Inputs, Quantity, Share, Switch, Text, field
from nodehour.scenario.quote import Currency, ExtraRow, Override
from nodehour.scenario.servings import MAX_WORKLOADS


class Machines(Inputs):
    """The identical machines behind one workload. Whatever is left out is sized."""

    server: Text | None = field(None, "Server", "A server from the catalogue or your own. One is suggested otherwise.")
    machines: Count | None = field(
        None, "Machines", "Fix the number of machines, such as for a spare.", unit="machines", limits=(1, 1e7)
    )
    gpus_per_machine: Count | None = field(
        None, "GPUs per machine", "Fix how many GPUs go in each machine.", unit="GPUs", limits=(1, 1_024)
    )
    ram_gb: Quantity | None = field(
        None, "RAM fitted per machine", "System memory in each machine.", unit="GB", limits=(1, 1e6), slider=(32, 8_192)
    )
    cores: Count | None = field(
        None,
        "Cores fitted per machine",
        "Physical cores in each machine, over all its sockets. Do not count threads.",
        unit="cores",
        limits=(1, 100_000),
        slider=(4, 512),
    )
    storage_gb: Quantity | None = field(
        None, "Drives fitted", "Local storage in each machine.", unit="GB", limits=(1, 1e8)
    )


class WorkloadMachines(Machines):
    name: Text = field(..., "Workload", "The name of a serving workload after the first.")


class Host(Machines):
    """The host's own machine fields are for the first serving workload, or for training if nothing is served."""

    training: Machines | None = field(None, "Training machines", "The training cluster's machines, beside serving.")
    encoding: Machines | None = field(None, "Encoding machines", "Those of encoding, where it has its own.")
    workloads: tuple[WorkloadMachines, ...] = field(
        (), "Further workloads' machines", "The machines of serving workloads after the first.", most=MAX_WORKLOADS
    )
    port_gbps: Quantity = field(
        25,
        "API port",
        "The speed of the one port that carries requests and replies.",
        unit="Gb/s",
        limits=(0.001, 10_000),
    )
    startup_limit_s: Quantity | None = field(
        None, "Start-up allowed", "How long a replica may take to load after a restart.", unit="s", limits=(1, 1e6)
    )
    bytes_per_token: Quantity = field(
        4, "Bytes per token", "The size of one token on the wire.", unit="bytes", limits=(0.1, 10_000)
    )
    payload_bytes: Quantity = field(
        2_000, "Payload a request", "Headers, JSON and attachments beside the prompt.", unit="bytes", limits=(0, 1e10)
    )
    arrival_window_s: Quantity = field(
        10, "Arrival window", "Every user sends a prompt within this time.", unit="s", limits=(0.001, 86_400)
    )
    read_gb_per_s: Quantity = field(
        6.5, "Drive read rate", "How fast the weights come off the drives.", unit="GB/s", limits=(0.001, 10_000)
    )
    transfer_gb_per_s: Quantity = field(
        25, "Transfer rate", "How fast the weights move from RAM to the GPUs.", unit="GB/s", limits=(0.001, 10_000)
    )
    init_s: Quantity = field(
        60, "Initialisation", "The engine's own start-up, apart from moving weights.", unit="s", limits=(0, 86_400)
    )
    queued_kv: Switch = field(False, "Keep queued KV in RAM", "Waiting requests park their KV cache in system memory.")
    queued_requests: Count | None = field(
        None,
        "Requests queued",
        "On the busiest machine. As many as its users, if left empty.",
        unit="requests",
        limits=(1, 1e7),
    )
    tokeniser: Annotated[Literal["slow", "typical", "fast"], ANY_CASE] = field(
        "typical",
        "Tokeniser",
        "A planning figure, not a measurement: 50k, 200k or 500k tokens/s on one core.",
        choices={"slow": "Slow", "typical": "Typical", "fast": "Fast"},
    )
    tokeniser_tokens_per_s: Quantity | None = field(
        None,
        "Measured tokeniser rate",
        "What one core tokenises. It replaces the planning figure.",
        unit="tokens/s",
        limits=(1, 1e9),
    )
    software: tuple[Text, ...] = field((), "Software", "What else runs here. Dependencies come along.", most=50)
    smt: Count = field(2, "Threads per core", "SMT. It turns only software's logical CPUs into cores.", limits=(1, 8))
    software_cpus: Quantity | None = field(
        None,
        "Further logical CPUs",
        "On each machine, for software that publishes no minimum, such as NIM or Triton.",
        unit="CPUs",
        limits=(0, 100_000),
    )
    software_ram_gb: Quantity | None = field(
        None, "Further RAM", "On each machine, for software that publishes no minimum.", unit="GB", limits=(0, 1e6)
    )
    rack_kw: Quantity = field(
        30, "Power per rack", "What the site can feed and cool in one rack.", unit="kW", limits=(0.5, 2_000)
    )
    rack_units: Count = field(42, "Rack height", "The space in one rack.", unit="U", limits=(4, 100))
    pue: Quantity = field(1.54, "PUE", "The site's whole power over its computers' power.", limits=(1, 5))
    storage_level: Annotated[Literal["good", "better", "best"], ANY_CASE] = field(
        "good",
        "Training data",
        "It sets the shared storage's speed: good for text, better for images, best for video.",
        choices={"good": "Text", "better": "Images", "best": "Video"},
    )
    spares: Share = field(0.02, "Spares", "Extra DIMMs, drives, optics and cables.", limits=(0, 1))
    currency: Currency = field("USD", "Currency", "Three letters, such as EUR. Each price keeps its own currency.")
    discount: Share = field(0, "Discount", "For every row that has none of its own.", limits=(0, 1))
    overrides: tuple[Override, ...] = field((), "Changed rows", "Your changes to the bill's sized rows.", most=2_000)
    extra_rows: tuple[ExtraRow, ...] = field((), "Your rows", "Such as support, rails or installation.", most=100)

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        check_unique((override.row for override in self.overrides), "overrides", "row")
        check_unique((entry.name for entry in self.workloads), "workloads", "workload")
        return self

    def machines_of(self, name: str | None) -> WorkloadMachines | None:
        return next((entry for entry in self.workloads if entry.name == name), None)
