"""Every `model_type` that can be read, and how."""

from nodehour.model.families import classic, cohere, dense, encoders, gemma, hybrid, indexed, latent, liquid, mixtures
from nodehour.model.families.family import Family

FAMILIES: dict[str, Family] = {
    **classic.FAMILIES,
    **dense.FAMILIES,
    **gemma.FAMILIES,
    **mixtures.FAMILIES,
    **latent.FAMILIES,
    **hybrid.FAMILIES,
    **cohere.FAMILIES,
    **liquid.FAMILIES,
    **indexed.FAMILIES,
    **encoders.FAMILIES,
}
