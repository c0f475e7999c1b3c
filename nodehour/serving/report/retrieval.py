"""What a RAG deployment needs beside its language model."""

from nodehour.result.worksheet import Worksheet
from nodehour.scenario.serving import RETRIEVAL_FIELDS, Serving
from nodehour.serving.report.rules import LEFT_OUT
from nodehour.text import units


def check_retrieval(sheet: Worksheet, inputs: Serving, *, has_plan: bool) -> None:
    sheet.echo(inputs, *RETRIEVAL_FIELDS)
    if inputs.retrieval_gb:
        kept = f"{units.show(inputs.retrieval_gb, 'GB')} per GPU is kept for retrieval models"
        if has_plan:
            text = f"{kept}. The predicted speed leaves out the GPU time that they take."
            sheet.remark("retrieval_reserved", text, "Size them as encoding, which counts their time too.")
        else:
            sheet.remark("retrieval_reserved", f"{kept}, which the rule of thumb leaves out.", "State users at once.")
    if inputs.preset == "rag":
        text = "The vector store is not covered, and this count leaves out the embedder and the reranker."
        sheet.remark("vector_store_not_covered", "The vector store is not covered." if inputs.retrieval_gb else text)


def left_out(inputs: Serving) -> str:
    store = " The vector store is not covered: its RAM, disk and CPUs."
    return LEFT_OUT + store * (inputs.preset == "rag")
