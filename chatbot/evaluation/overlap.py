"""BLEU, METEOR, ROUGE-L and CIDEr from their standard libraries, and hits@k."""

import shutil
from collections.abc import Collection, Sequence

import numpy as np
import sacrebleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from chatbot.evaluation.figures import Figure, number


def overlap(
    texts: Sequence[str], references: Sequence[Sequence[str]]
) -> tuple[dict[str, str], dict[str, list[float]]]:
    """The scores of all the texts, and each text's own, times 100.

    BLEU keeps letter case; the rest take lower-case tokens, as in COCO.
    """
    most = max(map(len, references))
    streams = [[found[n] if n < len(found) else None for found in references] for n in range(most)]
    tokenize = Tokenizer13a()
    ours = {n: [tokenize(text.lower())] for n, text in enumerate(texts)}
    theirs = {n: [tokenize(text.lower()) for text in found] for n, found in enumerate(references)}
    scorers = {"METEOR": Meteor if shutil.which("java") else None, "ROUGE-L": Rouge, "CIDEr": Cider}
    bleu = sacrebleu.corpus_bleu(texts, streams).score  # type: ignore[arg-type]
    whole: dict[str, str] = {"BLEU": number(bleu, ".2f")}
    each = {
        "BLEU": [sacrebleu.sentence_bleu(*x).score for x in zip(texts, references, strict=True)]
    }
    for name, scorer in scorers.items():
        if scorer is None:
            whole[name] = Figure("needs Java", None)
            continue
        mean, own = scorer().compute_score(theirs, ours)
        whole[name], each[name] = number(100 * mean, ".2f"), [100 * float(x) for x in own]
    return whole, each


def hits(ranked: Sequence[Sequence[str]], wanted: Sequence[Collection[str]], k: int) -> float:
    """The paper's hits@k is recall: the percentage of the wanted concepts that are in the top k."""
    pairs = zip(ranked, wanted, strict=True)
    return 100 * float(
        np.mean([len({*top[:k]} & {*gold}) / len(gold) for top, gold in pairs if gold])
    )


def consensus(texts: Sequence[str]) -> str:
    """The text most like the others by chrF: minimum Bayes risk, with samples for references."""
    metric = sacrebleu.CHRF(char_order=0, word_order=3)
    return max(
        dict.fromkeys(texts),
        key=lambda text: sum(metric.sentence_score(text, [other]).score for other in texts),
    )
