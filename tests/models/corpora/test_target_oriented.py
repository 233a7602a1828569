import json
from itertools import pairwise

import pytest

from chatbot.evaluation.corpus import agreement, record
from models.corpora.chit_chat import read_dialogues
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


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", "\n".join(json.dumps({"session": d}) for d in (PATH, NO_PATH))),
        ("a.json", "\ufeff" + json.dumps([PATH, NO_PATH], indent=2)),
        ("a.json", json.dumps([{"turns": [{"text": t} for t in d]} for d in (PATH, NO_PATH)])),
        ("a.txt", "\r\n\r\n".join("\r\n".join(d) for d in (PATH, NO_PATH))),
        ("a.tsv", "id\tturns\n" + "\n".join("\t".join(["7", *d]) for d in (PATH, NO_PATH))),
        ("a.csv", "\n".join('x,"User 1: ' + "\nUser 2: ".join(d) + '"' for d in (PATH, NO_PATH))),
    ],
)
def test_chit_chat_is_read_in_the_layouts_that_it_comes_in(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode())
    assert read_dialogues(path) == [PATH, NO_PATH]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "holds no dialogue"), ('["a", "b"]\n{"x": 1}', "Dialogue 2"), ('["a"]\n{', "Line 2")],
)
def test_a_file_with_no_chit_chat_is_explained(tmp_path, text, cause):
    (path := tmp_path / "a.jsonl").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_dialogues(path)
