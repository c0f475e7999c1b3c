"""The embedder, reranker, guard and speech-to-text on the pages."""

from tests.ui.driving import choose, expand, open_page, run, stated, text_of, type_in, widget

SPEECH = {"speech": {"model": "openai/whisper-large-v3", "audio_hours_per_day": 100}}


def test_rag_offers_an_embedder_and_a_reranker_and_shows_them_once_asked():
    app = choose(open_page("serving"), "Use case", "rag")
    assert "share 1" not in text_of(app)
    run(widget(expand(app, "Lengths, cache hits and request log").button, "Size an embedder").click())
    assert "An embedder and a reranker share 1 H200 GPU." in text_of(app)
    assert "Indexing 10M passages" in text_of(type_in(app, "Passages to index", "10M"))
    embedder = stated(type_in(app, "Measured speed", "900"))["encoding"]["embedder"]
    assert (embedder["measured_per_s"], embedder["measured_chip"]) == (900, "h200")


def test_a_deal_of_speech_alone_has_machines_and_a_proposal():
    assert "Encoding whisper large v3 takes 1" in text_of(open_page("host", {"encoding": SPEECH, "host": {}}))
    assert "100 hours of audio per day" in text_of(open_page("proposal", {"encoding": SPEECH}))
