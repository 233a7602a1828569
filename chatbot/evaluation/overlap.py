"""BLEU, METEOR, ROUGE-L and CIDEr from their standard libraries, and hits@k."""

import shutil
from collections.abc import Collection, Sequence

import numpy as np
import sacrebleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a


def overlap(texts: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, str]:
    """Each score times 100. BLEU keeps letter case; the rest take lower-case tokens, as in COCO."""
    most = max(map(len, references))
    streams = [[found[n] if n < len(found) else None for found in references] for n in range(most)]
    tokenize = Tokenizer13a()
    ours = {number: [tokenize(text.lower())] for number, text in enumerate(texts)}
    theirs = {n: [tokenize(text.lower()) for text in found] for n, found in enumerate(references)}
    scorers = {"METEOR": Meteor if shutil.which("java") else None, "ROUGE-L": Rouge, "CIDEr": Cider}
    bleu = sacrebleu.corpus_bleu(texts, streams).score  # type: ignore[arg-type]
    return {"BLEU": f"{bleu:.2f}"} | {
        name: f"{100 * scorer().compute_score(theirs, ours)[0]:.2f}" if scorer else "needs Java"
        for name, scorer in scorers.items()
    }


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
