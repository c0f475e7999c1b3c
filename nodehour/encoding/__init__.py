"""Embedders, rerankers, guard models and speech-to-text, which are sized by throughput and share GPUs."""
