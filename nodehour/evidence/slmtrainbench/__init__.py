"""SLMTrainBench: single-GPU training steps of small models, in eager PyTorch."""
