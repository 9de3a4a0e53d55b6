import threading

import numpy as np
import pytest

from kb.engine import loading
from kb.models.search import VectorBlock
from kb.search import Query, blocks, embed_pending, meaning_status, search
from tests.cast import event
from tests.kb.search.finding import notes, refs

MINILM = "Xenova/all-MiniLM-L6-v2"
TOPICS = [("quick", "fast"), ("small", "tiny"), ("Run",)]


class TopicEncoder:
    """A model with one dimension for each of TOPICS."""

    def __init__(self, model):
        self.fingerprint = model[-32:]

    def encode(self, text):
        return np.array([1, *(100 * any(word in text for word in topic) for topic in TOPICS)], np.int8)


@pytest.fixture(autouse=True)
def new_process():
    loading.loader_of.cache_clear()


@pytest.fixture
def topics(settings, monkeypatch):
    settings.THERMITE_EMBEDDING_MODEL = "topics"
    monkeypatch.setattr(loading, "Encoder", TopicEncoder)
    monkeypatch.setattr(loading, "_EXTRA", ())
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 2)


def ranked(q, **query):
    return refs(q, mode="ranked", **query)


def test_an_item_is_found_by_meaning_once_embedded_and_only_within_the_campaigns(speed, topics):
    speed.report(*notes("a quick loop", "a tiny table"), *notes("quick", run="secret-1", first=3))
    assert ranked("fast") == []

    assert embed_pending(seconds=5) == 5

    assert ranked("fast", campaigns=["speed"]) == ["1"]
    assert embed_pending(seconds=5) == 0


def test_progress_shows_and_each_call_keeps_to_its_time(speed, topics):
    embed_pending(seconds=5)
    speed.report(*notes("one", "two", "three"))
    assert meaning_status() == ("embedding", 2, 5, None)

    assert embed_pending(seconds=0) == 1
    assert meaning_status() == ("embedding", 3, 5, None)

    embed_pending(seconds=5)
    assert meaning_status() == ("ready", 5, 5, None)


def test_a_changed_item_is_embedded_again(speed, topics):
    speed.report(event("research_digest", "speed-1", report="quick"))
    embed_pending(seconds=5)
    assert ranked("fast") == ["digest"]

    speed.report(event("research_digest", "speed-1", report="small"))

    assert embed_pending(seconds=5) == 1
    assert (ranked("fast"), ranked("tiny")) == ([], ["digest"])


def test_another_model_starts_over_and_drops_the_old_vectors(speed, topics, settings):
    embed_pending(seconds=5)
    settings.THERMITE_EMBEDDING_MODEL = "other"

    assert embed_pending(seconds=5) == 2
    assert set(VectorBlock.objects.values_list("encoder", flat=True)) == {"other"}


def test_vectors_that_another_process_stored_first_are_not_stored_again(speed, topics):
    embed_pending(seconds=5)

    assert not blocks.Blocks("topics").add({1: np.ones(4, np.int8)}, after=0, through=1)


def test_a_search_does_not_wait_for_the_model_to_load(speed, topics, monkeypatch):
    downloaded = threading.Event()
    monkeypatch.setattr(loading, "Encoder", lambda model: downloaded.wait(30) and TopicEncoder(model))
    speed.report(*notes("a quick loop"))

    assert ranked("loops") == ["1"]
    assert (meaning_status().state, embed_pending(seconds=0.01)) == ("loading", 0)

    downloaded.set()
    assert embed_pending(seconds=5) == 3


def test_without_the_extra_ranked_search_goes_by_words_and_says_so_once(speed, topics, monkeypatch, caplog):
    monkeypatch.setattr(loading, "_EXTRA", ("not_installed",))
    speed.report(*notes("a quick loop"))
    said = "Ranked search goes by words alone: the extra thermite-kb[semantic] is not installed."

    answers = [search(Query(q="loops", mode="ranked")) for _ in range(3)]

    assert [(len(answer.hits), answer.notice) for answer in answers] == [(1, said), (1, None), (1, None)]
    assert caplog.text.count("words alone") == 1
    assert meaning_status() == ("unavailable", 0, 3, said)


def test_a_model_that_cannot_be_loaded_is_named_and_tried_again_later(speed, settings, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    settings.THERMITE_EMBEDDING_MODEL = str(tmp_path)
    monkeypatch.setattr(loading, "RETRY_SECONDS", 0)

    assert embed_pending(seconds=30) == 0
    assert f"{tmp_path} has no tokenizer.json" in loading.loader_of(str(tmp_path)).problem

    monkeypatch.setattr(loading, "Encoder", TopicEncoder)
    assert embed_pending(seconds=30) == 2


def test_with_no_model_set_meaning_is_off_without_a_notice(speed):
    assert (meaning_status().state, embed_pending(seconds=1)) == ("off", 0)
    assert search(Query(q="fast", mode="ranked")).notice is None


def test_the_default_model_finds_a_paraphrase_and_not_nonsense(speed, settings):
    hub = pytest.importorskip("huggingface_hub")
    if not hub.try_to_load_from_cache(MINILM, "onnx/model_quantized.onnx"):
        pytest.skip(f"needs {MINILM} on this machine")
    settings.THERMITE_EMBEDDING_MODEL = MINILM
    speed.report(*notes("The program ran out of memory", "Lunch was soup"))

    assert embed_pending(seconds=60) == 4

    assert ranked("RAM exhausted") == ["1"]
    assert ranked("zxqv") == []
