"""A model whose shape is typed by hand."""

from typing import Any


def shape_config(
    *,
    layers: int,
    hidden_size: int,
    heads: int,
    feed_forward_width: int,
    vocab_size: int,
    max_context: int,
    kv_heads: int | None = None,
    head_size: int | None = None,
    tied: bool = False,
    experts: int | None = None,
    active_experts: int | None = None,
) -> dict[str, Any]:
    """A config for a Llama-like shape, or a Mixtral-like one, whose feed-forward width is that of one expert.

    A shape that `read_model` would refuse raises `InputError` here.
    """
    from nodehour.model.reader import read_config  # late, since a catalogue model needs none of the families

    config: dict[str, Any] = {
        "model_type": "mixtral" if experts else "llama",
        "num_hidden_layers": layers,
        "hidden_size": hidden_size,
        "num_attention_heads": heads,
        "num_key_value_heads": heads if kv_heads is None else kv_heads,
        "intermediate_size": feed_forward_width,
        "vocab_size": vocab_size,
        "max_position_embeddings": max_context,
        "tie_word_embeddings": tied,
    }
    if head_size is not None:
        config["head_dim"] = head_size
    if experts:
        config |= {"num_local_experts": experts, "num_experts_per_tok": active_experts}
    read_config(config)
    return config
