"""The list of what a buyer may see. Links and the address bar are made from it, and a field not on it is withheld."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from nodehour.draft.own_config import without_config_details
from nodehour.draft.stated import Stated
from nodehour.scenario import Scenario
from nodehour.scenario.cluster import Layout, Topology
from nodehour.scenario.custom import DetailedChip, Term
from nodehour.scenario.demand import DemandInputs
from nodehour.scenario.encoding import Embedder, Encoder, Encoding, SpeechToText, TextEncoder
from nodehour.scenario.engine import Engine
from nodehour.scenario.equipment import CustomPart, CustomServer, Orderable, Price
from nodehour.scenario.fields import Inputs, field_spec
from nodehour.scenario.host import Host, Machines, WorkloadMachines
from nodehour.scenario.owning import OwningInputs
from nodehour.scenario.pricing import Pricing, Purchase, Rate, ServerPrice
from nodehour.scenario.quote import ExtraRow, KeptPrice, Override, Proposal
from nodehour.scenario.request_log import DayStep, RequestLog
from nodehour.scenario.rollouts import Rollouts
from nodehour.scenario.root import Sent, SentWorkload
from nodehour.scenario.schedule import ScheduleInputs
from nodehour.scenario.serving import MeasuredLoad, MeasuredServing, Serving
from nodehour.scenario.sites import Location, Sites
from nodehour.scenario.stage_inputs import StageInputs
from nodehour.scenario.techniques import TechniqueInputs
from nodehour.scenario.training import MeasuredTraining, Training
from nodehour.scenario.workload import ModelInputs, ModelOnChip

# A class also has the fields that are listed for its bases.
_ALWAYS: Mapping[type[Inputs], str] = {
    Scenario: """version training serving encoding share_machines share_replicas host sites pricing proposal sent
        chips_sold custom_chips custom_terms custom_servers custom_parts""",
    ModelInputs: "model config parameters",
    ModelOnChip: "chip",
    Encoding: "embedder reranker guard speech chip busy_share redundancy term start",
    Encoder: "measured_per_s measured_chip",
    TextEncoder: "items_per_s uses items_per_request tokens",
    Embedder: "corpus_passages corpus_tokens index_hours",
    SpeechToText: "audio_hours_per_day within_hours",
    Training: """active_parameters tokens text_gb epochs bytes_per_token flops flops_basis method lora_fraction
        utilisation speed margin bf16_tflops weeks months shortest_months weeks_from earliest_start latest_start
        deadline gpus terms term sequence_length precision stack state_format lora_rank lora_targets layout site
        savers measured""",
    StageInputs: "name objective pairs rl repeats gap_days stage_gpus confidence dataset_tb checkpoints_kept",
    Rollouts: """steps prompts rollouts prompt_tokens reply_tokens longest_reply_tokens reference pools generation_share
        steps_behind""",
    Layout: "tp cp pp ep virtual_stages micro_batch global_batch zero_stage recompute",
    Topology: """network_gbps servers_per_rack racks_per_pod oversubscription stops_per_1000_node_days restart_minutes
        repair_hours checkpoint_minutes write_gb_per_s""",
    MeasuredTraining: """tokens_per_s_per_gpu step_s tokens_per_step gpus active_parameters method sequence_length
        precision stack savers layout""",
    Serving: """name weights headroom target_tokens_per_s measured users preset prompt_tokens output_tokens
        shared_prefix_tokens cache_hit_rate prompt_spread longest_context_tokens response percentile confidence
        first_token_s user_tokens_per_s replicas redundancy gpus gpus_per_machine duty_cycle embedder_gb reranker_gb
        request_log engine term start""",
    TechniqueInputs: "techniques prefill_chip draft_tokens acceptance_length",
    ScheduleInputs: "hours documents_per_night",
    DemandInputs: """requests_per_s staff usage staff_rule daily_active_share requests_per_person_per_day
        busy_hour_share burst_factor busy_active_share busy_requests_per_minute busy_peak_factor light_active_share
        light_waiting_share input_tokens_per_month output_tokens_per_month input_tokens_per_day output_tokens_per_day
        peak_factor request_s requests_per_day""",
    # These few figures sum up a request log. A scenario never holds its rows.
    RequestLog: """requests mean_requests_per_s peak_requests_per_s prompt_tokens output_tokens longest_context_tokens
        prompt_deviation first_minute step_minutes day""",
    DayStep: "mean peak",
    MeasuredServing: """pp attention_dp draft_tokens
        tokens_per_s chip gpus model weights kv_cache engine users prompt_tokens output_tokens
        shared_prefix_tokens first_token_ms token_ms static_batch other_loads""",
    MeasuredLoad: "users tokens_per_s token_ms",
    Engine: """name tp pp attention_dp memory_utilisation kv_cache kv_scales kv_group_size windows block_tokens
        block_entry_bytes group_size scale_bytes zero_point_bits metadata_share runtime context_gb nccl_channels
        nccl_buffers nccl_buffer_mib batch_tokens batch_sequences tensor_buffers_gb reserved_gb offload_gb""",
    Machines: "server machines gpus_per_machine ram_gb cores storage_gb",
    WorkloadMachines: "name",
    Host: """training encoding workloads port_gbps startup_limit_s bytes_per_token payload_bytes arrival_window_s
        read_gb_per_s transfer_gb_per_s init_s queued_kv queued_requests tokeniser tokeniser_tokens_per_s software smt
        software_cpus software_ram_gb rack_kw rack_units pue storage_level spares currency overrides extra_rows""",
    Sites: "locations mode surviving_share jobs_at",
    Location: "name rack_kw",
    Override: "row code quantity",
    ExtraRow: "code quantity per",
    Pricing: "budget_for limit_kw currency",
    OwningInputs: "years adoption employees training_runs_per_year licence_years",
    DetailedChip: """id name memory_gb bandwidth_tb_s bf16_tflops per_node visible_gib power_w unified_memory aliases
        vendor architecture fp8_tflops fp4_tflops link_kind link_gb_s link_domain_gpus pcie_gen""",
    Term: "name hours",
    Orderable: "id name code vendor code_kind feature_code verified link",
    CustomServer: """chips max_gpus sockets cores_per_socket dimm_slots ram_max_gb nvme_bays rack_units power_kw
        weight_kg build machines_per_system cpu tags ram_shipped_gb storage_shipped_tb fabric_ports fabric_gbps
        fabric_included twin_port_optics liquid_cooled withdrawn""",
    CustomPart: "kind size chip fits ports rack_units power_w weight_kg",
    Proposal: "reseller date valid_until",
    Sent: "release catalogue_date day training_gpus serving_gpus encoding_gpus workloads",
    SentWorkload: "name gpus",
}
# The reference and the words typed into the bill may well name the customer.
_WITH_CUSTOMER: Mapping[type[Inputs], str] = {
    Scenario: "customer",
    Proposal: "reference",
    Override: "description",
    ExtraRow: "description",
}
_WITH_PRICES: Mapping[type[Inputs], str] = {
    Scenario: "custom_prices",
    Host: "discount",
    Override: "unit_price discount other_currencies",
    ExtraRow: "unit_price discount other_currencies",
    KeptPrice: "name amount currency",
    Pricing: """rates card_rates budget api_per_month api_per_million_in api_per_million_out purchases life_years
        server_prices maintenance per_kwh rack_per_month api_per_million_cached api_name
        sell_per_million_in sell_per_million_cached sell_per_million_out keep_card_rates other_currencies""",
    Rate: "chip per_gpu_hour term kind currency provider region instance as_of",
    OwningInputs: """discount_rate network_share storage_share support_years power_draw per_kw_month administrators
        administrator_per_year per_usd""",
    Purchase: "chip per_gpu currency source is_server_only support_years",
    ServerPrice: "server chip price currency",
    Price: "item chip unit_price discount currency",
}


def shareable(stated: Mapping[str, Any], *, with_customer: bool = False, with_prices: bool = False) -> Stated:
    """The part of a stated scenario that may be shared. It sizes to the same GPUs and machines."""

    def allowed_in(group: type[Inputs], fields: Mapping[str, Any]) -> Stated:
        kept, allowed = {}, allowed_fields(group, with_customer, with_prices)
        for name in filter(allowed.__contains__, fields):
            value, inner = fields[name], field_spec(group, name).group
            if inner and isinstance(value, list):
                value = [row for each in value if (row := allowed_in(inner, each)).keys() != {"row"}]
            elif inner:
                value = allowed_in(inner, value)
            # An empty host still asks for machines.
            if value or not inner or inner is Host:
                kept[name] = value
        if group is ExtraRow:
            kept.setdefault("description", "Added item")
        return without_config_details(kept) if issubclass(group, ModelInputs) else kept

    return allowed_in(Scenario, stated)


@cache
def allowed_fields(group: type[Inputs], with_customer: bool, with_prices: bool) -> frozenset[str]:
    lists = [_ALWAYS, *[_WITH_CUSTOMER] * with_customer, *[_WITH_PRICES] * with_prices]
    return frozenset(name for listed in lists for base in group.__mro__ for name in listed.get(base, "").split())
