"""Typical workloads. They are this project's planning assumptions, not measurements.

Saved scenarios name a preset rather than copy it, so a released preset's figures must not change.
"""

from typing import Literal, NamedTuple

PresetName = Literal["chat", "rag", "coding", "long_documents"]
INSTANT = {"first_token_s": 1.0, "user_tokens_per_s": 30.0}
# An embedder or a reranker: 0.6B parameters at 2 bytes, 2.2 GB for its process's context, and 0.6 GB for its batches.
RETRIEVAL_MODEL_GB = 4


class Preset(NamedTuple):
    label: str
    prompt_tokens: int
    output_tokens: int
    shared_prefix_tokens: int
    assumes: str


PRESETS: dict[PresetName, Preset] = {
    "chat": Preset(
        "Chat", 2_000, 500, 200, "A short system prompt, a few turns of history and a reply of some paragraphs."
    ),
    "rag": Preset(
        "RAG", 6_000, 400, 500, "Shared instructions, ten retrieved passages of 500 tokens, and the question."
    ),
    "coding": Preset(
        "Coding", 24_000, 1_500, 6_000, "Shared tool definitions, several source files and an edit in reply."
    ),
    "long_documents": Preset("Long documents", 100_000, 1_000, 0, "Each user brings a document of about 150 pages."),
}
