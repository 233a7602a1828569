import gzip
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from kg.build.compiler import build_graph
from kg.build.conceptnet import read_conceptnet
from kg.build.embedding import adopt
from kg.build.vocabulary import Entry
from kg.build.wordnet import WordNet
from kg.graph import Graph
from kg.plan.planner import Planner
from kg.triple import Triple

WORDNET = Path("/usr/share/wordnet")
ASSERTIONS = [
    ("dog", "park", 5, 6, "AtLocation"),
    ("park", "picnic", 5, 4, "UsedFor"),
    ("dog", "bath", -5, 4, "Desires"),
    ("cat", "hat", 5, 3, "HasProperty"),
    ("goat", "boat", 5, 3, "ConceptuallyRelatedTo"),
    ("swim pool", "water", 5, 3, "HasA"),
    ("dog", "bitch", 5, 9, "IsA"),
]


def conceptnet4(rows):
    return "".join(
        f"{head}\t{tail}\t{{'freq': {freq}, 'score': {score}, 'rel': u'{relation}'}}\n"
        for head, tail, freq, score, relation in rows
    )


@pytest.fixture(scope="module")
def wordnet():
    if not WORDNET.is_dir():
        pytest.skip("needs WordNet: install Debian's wordnet-base")
    return WordNet(WORDNET)


@pytest.fixture(scope="module")
def built(wordnet, bot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    (folder / "small.graph").write_text(conceptnet4(ASSERTIONS))
    with pytest.MonkeyPatch.context() as patch:  # Few enough words to embed in seconds.
        patch.setattr(WordNet, "words", ["swimming pool", "bitch", "condor"])
        build_graph(wordnet, folder / "small.graph", bot.encoder).save(folder)
    return Graph.load(folder)


def test_a_built_graph_keeps_assertions_with_their_weight_and_credit(built):
    assert Triple("dog", "AtLocation", "park", 6.0, "ConceptNet") in built.triples("dog")
    assert "HasA" in [triple.relation for triple in built.between("swimming pool", "water")]
    assert Triple("condor", "IsA", "bird", 2.0, "WordNet") in built.between("condor", "bird")


def test_negations_rhymes_and_offensive_terms_are_left_out(built):
    assert built.link("dog", "bath") is None
    assert built.link("cat", "hat") is None
    assert built.link("goat", "boat") is None
    assert "bitch" not in built


def test_a_built_graph_can_be_planned_on(built, bot):
    plan = Planner(built, bot.encoder).plan({"dog": 0}, "picnic")
    assert plan.routes[0].concepts == ("dog", "park", "picnic")


def test_wordnet_gives_the_main_sense(wordnet):
    assert wordnet.main_sense("dog").kind == "animal"
    assert wordnet.main_sense("eat").kind == "verb"
    assert wordnet.clarity("pizza", "food") == 1 > 0.6 > wordnet.clarity("train", "object")


def test_the_official_dump_is_read_plain_or_gzipped(data, tmp_path):
    sample = data / "conceptnet5/sample-assertions.csv"
    (packed := tmp_path / "dump.csv.gz").write_bytes(gzip.compress(sample.read_bytes()))
    triples = list(read_conceptnet(sample))
    assert triples == list(read_conceptnet(packed))
    assert Triple("hard questions", "AtLocation", "test", 1.0, "ConceptNet") in triples
    assert not [triple for triple in triples if triple.relation == "Antonym"]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = conceptnet4(ASSERTIONS)
    (tmp_path / "clean").write_text(text)
    (tmp_path / "saved").write_text(text + "\n", encoding="utf-8-sig", newline="\r\n")
    assert list(read_conceptnet(tmp_path / "saved")) == list(read_conceptnet(tmp_path / "clean"))


def test_a_cut_off_or_foreign_file_is_refused(tmp_path):
    (cut := tmp_path / "cut.gz").write_bytes(gzip.compress(conceptnet4(ASSERTIONS).encode())[:-20])
    with pytest.raises(ValueError, match="cut short"):
        list(read_conceptnet(cut))
    (other := tmp_path / "other.csv").write_text(conceptnet4(ASSERTIONS[:1]) + "dog,IsA,pet\n")
    with pytest.raises(ValueError, match="Line 2 of other"):
        list(read_conceptnet(other))


@pytest.mark.parametrize("saved_as", ["glove", "vectors.txt", "vectors.bin", "vectors.txt.gz"])
def test_word_vectors_are_adopted_and_missing_words_are_mapped_in(saved_as, bot, tmp_path):
    path = Path(datapath("test_glove.txt"))
    glove = KeyedVectors.load_word2vec_format(path, no_header=True)
    if saved_as != "glove":
        path = tmp_path / saved_as
        glove.save_word2vec_format(str(path), binary=path.suffix == ".bin")
    words = [word for word in glove.index_to_key if word.isalpha()]
    entries = dict.fromkeys([*words, "years"], Entry(None, "word", 5, 0, 1))
    vectors = adopt(path, entries, bot.encoder).keyed
    assert np.allclose(vectors["people"], glove.get_vector("people", norm=True), atol=1e-5)
    assert vectors.most_similar("years", topn=1)[0][0] == "year"
