from itertools import pairwise

from chatbot.evaluation.corpus import agreement, record
from models.corpora.target_oriented import select
from models.transcript import transcript_of

PATH = ["ok then", "i have a garden", "any flowers?", "a rose or two", "mind the thorns"]
NO_PATH = ["i have a garden", "my car is old", "chess is fun", "so is soup"]


def test_a_dialogue_is_positive_if_its_utterances_follow_links(graph):
    positive, negative = select([PATH, NO_PATH], graph)
    assert positive.path == ("garden", "flower", "rose", "thorn")
    assert positive.stretch == tuple(PATH[1:])
    assert all(graph.link(*pair) for pair in pairwise(positive.path))
    assert transcript_of(record(positive)).target == "thorn"
    assert record(negative)["label"] == "negative"


def test_a_target_is_hard_if_the_corpus_seldom_says_it(graph):
    assert not select([PATH], graph)[0].is_hard
    assert select([PATH, *[NO_PATH] * 30], graph)[0].is_hard


def test_agreement_counts_dialogues_and_utterances(graph):
    rows = dict(agreement(select([PATH, NO_PATH], graph), [PATH[2:], NO_PATH[1:]]))
    assert rows["Our dialogues that they selected too"] == "100.0% of 1"
    assert rows["Their dialogues that we selected too"] == "50.0% of 2"
    assert rows["Our utterances that they selected too"] == "75.0% of 4"
