"""Typical workloads and speed targets. They are planning figures, from the traces that docs/method.md names."""

from typing import Literal, NamedTuple

PresetName = Literal["chat", "rag", "completion", "coding", "long_documents", "batch"]
UsageName = Literal["light", "typical", "heavy"]
ResponseName = Literal["any", "comfortable", "instant"]
INSTANT_FIRST_TOKEN_S, INSTANT_TOKENS_PER_S = 1.0, 30.0
READING_TOKENS_PER_S = 10  # a reply that comes slower than this keeps its reader waiting


class SpeedTargets(NamedTuple):
    first_token_s: float | None
    user_tokens_per_s: float | None


class Usage(NamedTuple):
    daily_active_share: float
    requests_per_person_per_day: float


class WorkingDay(NamedTuple):
    """A working day says how much staff use a service, and how their requests bunch."""

    usage: dict[UsageName, Usage]
    busy_hour_share: float
    burst_factor: float


class Preset(NamedTuple):
    label: str
    assumes: str
    prompt_tokens: int
    output_tokens: int
    cache_hit_rate: float
    prompt_spread: float
    targets: SpeedTargets
    day: WorkingDay


NO_TARGETS = SpeedTargets(None, None)
RESPONSES: dict[ResponseName, SpeedTargets] = {
    "any": NO_TARGETS,
    "comfortable": SpeedTargets(2.0, 20.0),
    "instant": SpeedTargets(INSTANT_FIRST_TOKEN_S, INSTANT_TOKENS_PER_S),
}


def _usage(shares: tuple[float, float, float], requests: tuple[float, float, float]) -> dict[UsageName, Usage]:
    light, typical, heavy = map(Usage, shares, requests)
    return {"light": light, "typical": typical, "heavy": heavy}


CHAT_DAY = WorkingDay(_usage((0.15, 0.35, 0.70), (4, 10, 30)), busy_hour_share=0.15, burst_factor=1.5)
_RAG_DAY = WorkingDay(_usage((0.10, 0.25, 0.60), (3, 6, 20)), busy_hour_share=0.15, burst_factor=1.5)
PRESETS: dict[PresetName, Preset] = {
    "chat": Preset(
        "Chat",
        "Instructions, a few turns of history and a reply of some paragraphs.",
        prompt_tokens=2_500,
        output_tokens=350,
        cache_hit_rate=0.40,
        prompt_spread=0.9,
        targets=SpeedTargets(1.0, 20.0),
        day=CHAT_DAY,
    ),
    "rag": Preset(
        "Document assistant (RAG)",
        "Instructions, retrieved passages and the question.",
        prompt_tokens=5_000,
        output_tokens=300,
        cache_hit_rate=0.15,
        prompt_spread=0.3,
        targets=SpeedTargets(2.0, 20.0),
        day=_RAG_DAY,
    ),
    "completion": Preset(
        "Code completion",
        "The code round the cursor, and a line or two in reply.",
        prompt_tokens=2_000,
        output_tokens=30,
        cache_hit_rate=0.30,
        prompt_spread=0.9,
        targets=SpeedTargets(0.3, 40.0),
        day=WorkingDay(_usage((0.40, 0.60, 0.85), (50, 300, 1_000)), busy_hour_share=0.15, burst_factor=2),
    ),
    "coding": Preset(
        "Coding agent",
        "Tools, source files and a long history, most of it seen in the last call.",
        prompt_tokens=68_000,
        output_tokens=500,
        cache_hit_rate=0.85,
        prompt_spread=0.9,
        targets=SpeedTargets(5.0, 40.0),
        day=WorkingDay(_usage((0.30, 0.60, 0.90), (40, 150, 500)), busy_hour_share=0.13, burst_factor=1.5),
    ),
    "long_documents": Preset(
        "Long documents",
        "Each user brings a document of about 150 pages.",
        prompt_tokens=100_000,
        output_tokens=1_000,
        cache_hit_rate=0,
        prompt_spread=0.3,
        targets=NO_TARGETS,
        day=_RAG_DAY,
    ),
    "batch": Preset(
        "Batch",
        "Documents worked through day and night, with nobody waiting.",
        prompt_tokens=5_000,
        output_tokens=300,
        cache_hit_rate=0,
        prompt_spread=0.3,
        targets=NO_TARGETS,
        day=_RAG_DAY,
    ),
}
