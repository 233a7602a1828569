import shutil

import pytest

from chatbot.evaluation.figures import records
from chatbot.evaluation.otters import _result
from chatbot.evaluation.overlap import consensus, hits, overlap
from models.corpora.otters import candidates, otters_pairs

TEXTS = ["I walk my dog in the park.", "She bakes bread every single day."]


def test_a_reference_scores_full_marks_and_another_text_does_not(monkeypatch):
    references = [[TEXTS[0], "Something else."], [TEXTS[1]]]
    same, each = overlap(TEXTS, references)
    assert same["METEOR"] == ("100.00" if shutil.which("java") else "needs Java")
    monkeypatch.setenv("PATH", "")
    other, _ = overlap(TEXTS[::-1], references)
    assert other["METEOR"] == "needs Java"
    assert (same["BLEU"], same["ROUGE-L"]) == ("100.00", "100.00")
    assert each["BLEU"] + each["ROUGE-L"] == pytest.approx([100] * 4)
    assert all(float(other[name]) < float(same[name]) / 3 for name in ("BLEU", "ROUGE-L", "CIDEr"))


def test_each_pairs_scores_average_to_the_tables(data, monkeypatch):
    monkeypatch.setenv("PATH", "")
    pairs = otters_pairs("dev")[:5]
    tops = [[*pair.references[0].concepts][:3] for pair in pairs]
    result = _result("copy", pairs, tops, [pair.source.text for pair in pairs])
    (row,) = records([result.scores.values()], list(result.scores))
    for name in ("rouge_l", "cider", "hits_1", "hits_3"):
        own = [pair[name] for pair in result.each if pair[name] is not None]
        assert 0 < sum(own) / len(own) == pytest.approx(row[name])
    assert row["meteor"] is None


def test_hits_is_recall_of_the_references_concepts():
    ranked, wanted = [["a", "b", "c"], ["x"]], [{"a", "c", "d", "e"}, set()]
    assert (hits(ranked, wanted, 1), hits(ranked, wanted, 3)) == (25, 50)


def test_the_consensus_is_the_text_most_like_the_others():
    assert consensus([TEXTS[1], TEXTS[0], "I walk my dog.", TEXTS[0]]) == TEXTS[0]


@pytest.mark.parametrize("plan", [True, False])
def test_the_candidates_do_not_depend_on_the_references(bot, data, plan):
    pair = otters_pairs("train")[0]
    blind = type(pair)(pair.source, pair.target, ())
    seen, unseen = (candidates(p, bot.planner, bot.encoder, plan=plan) for p in (pair, blind))
    assert seen[0] == unseen[0]
    assert (seen[1].features == unseen[1].features).all()
    assert {*pair.target.concepts} < {*seen[0]}
