"""The most power that a machine draws, where its maker publishes no figure."""

# Fitted by eye to the four eight-GPU DGX systems, so that none of their published maxima is underestimated.
KW_PER_GPU_KW = 1.6
BASE_KW = 1.5


def estimated_kw(gpus: int, gpu_w: float) -> float:
    return KW_PER_GPU_KW * gpus * gpu_w / 1_000 + BASE_KW
