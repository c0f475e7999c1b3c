"""What a model's config leaves in doubt about serving it: the width of its weights, and whether it writes tokens."""

from nodehour.catalog.chosen import ChosenModel
from nodehour.catalog.model_names import format_in_name
from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.serving.replica.service import Service


def check_checkpoint(sheet: Worksheet, service: Service) -> None:
    if not service.inputs.weights and not service.model.architecture.assumed:
        _check_width(sheet, service.model, is_own=service.inputs.config is not None)
    if not service.model.architecture.generates:
        _check_output(sheet, service)


def _check_width(sheet: Worksheet, model: ChosenModel, *, is_own: bool) -> None:
    checkpoint = model.architecture.quantisation
    undeclared = is_own and not checkpoint.method
    doubt = checkpoint.width_doubt
    if undeclared and (named := format_in_name(model.hub_id or "")):
        doubt = f"The model's name says {named}, but its config declares no quantisation."
    if doubt:
        advice = "State the weights' precision" + (
            ", or add the checkpoint's hf_quant_config.json." if undeclared else "."
        )
        sheet.find("weights_unknown", "conditional", f"{doubt} Sized at 16 bits, it may need fewer GPUs.", advice)
    if doubt or undeclared:
        why = " NVIDIA's FP8 and NVFP4 checkpoints may say so only in hf_quant_config.json." if undeclared else ""
        sheet.ask("serving.weights", f"Are the weights stored at 16 bits, or at 8 or 4?{why}")


def _check_output(sheet: Worksheet, service: Service) -> None:
    gives = "scores" if service.model.architecture.labels else "an embedding"
    tokens = service.inputs.output_tokens
    if tokens == 1:
        text = (
            f"This model returns {gives}, so a request is sized as its prompt and one result. Its speed is predicted "
            "from how fast chat models read prompts."
        )
        sheet.find("writes_no_tokens", "conditional", text, "Size it as encoding, which is fitted to such models.")
        return
    text = f"This model returns {gives} and writes no text, yet each request is sized with {tokens:,} output tokens."
    fix = Fix("Size each request as its prompt and one result.", {"serving.output_tokens": 1})
    sheet.find("output_not_written", "conditional", text, "Set the output to 1 token.", fix)
