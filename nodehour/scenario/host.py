"""The inputs that describe the machine behind a deployment."""

from nodehour.scenario.fields import Count, Inputs, Quantity, field


class Host(Inputs):
    ram_gb: Quantity | None = field(
        None, "RAM fitted", "System memory in each machine.", unit="GB", limits=(1, 1e6), slider=(32, 8_192)
    )
    cores: Count | None = field(
        None,
        "Physical cores fitted",
        "Cores in each machine, over all its sockets. Do not count threads.",
        unit="cores",
        limits=(1, 100_000),
        slider=(4, 512),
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
        4, "Bytes a token", "The size of one token on the wire.", unit="bytes", limits=(0.1, 10_000)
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
