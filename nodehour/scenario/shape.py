"""A model's shape, typed by hand. It enters a scenario as a config."""

from nodehour.scenario.fields import Count, Inputs, Switch, field


class TypedShape(Inputs):
    layers: Count = field(..., "Layers", "The model's depth.", limits=(1, 1_000))
    hidden_size: Count = field(..., "Hidden size", "The width of the vector for each token.", limits=(1, 1e6))
    heads: Count = field(..., "Query heads", "Attention heads in each layer.", limits=(1, 4_096))
    kv_heads: Count | None = field(None, "KV heads", "As many as the query heads, if left empty.", limits=(1, 4_096))
    head_size: Count | None = field(None, "Head size", "Hidden size ÷ query heads, if left empty.", limits=(1, 65_536))
    feed_forward_width: Count = field(
        ..., "Feed-forward width", "Gated. With experts, the width of one.", limits=(1, 1e7)
    )
    vocab_size: Count = field(..., "Vocabulary", "Tokens that the model knows.", limits=(1, 1e7))
    max_context: Count = field(..., "Context limit", "The longest sequence, in tokens.", limits=(1, 1e8))
    experts: Count | None = field(
        None, "Experts", "In each layer. Leave it empty for a dense model.", limits=(1, 65_536)
    )
    active_experts: Count | None = field(None, "Active experts", "Those that each token uses.", limits=(1, 65_536))
    tied: Switch = field(False, "Tied embeddings", "The output head shares the input table.")
