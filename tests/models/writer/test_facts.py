import numpy as np
import pytest

from kg.edit.changes import clean_relation
from kg.triple import Triple
from models.corpora.graph_questions import read_lessons
from models.writer.facts import statement


@pytest.mark.parametrize(
    ("head", "relation", "tails", "sentence"),
    [
        ("kayak", "IsA", ["boat"], "kayak is a kind of boat."),
        ("Gull Bun", "price", ["2 pounds"], "The price of the Gull Bun is 2 pounds."),
        ("Gull Bun", "sold with", ["jam"], "Gull Bun is sold with jam."),
        ("Gull Bun", "contains", ["flour", "sugar", "butter"], "contains flour, sugar and butter."),
        ("mitochondria", "produces", ["ATP"], "itochondria produce ATP."),
        ("Lima", "capital of", ["Peru"], "Lima is the capital of Peru."),
        ("Neptune", "larger than", ["Mars"], "Neptune is larger than Mars."),
        ("Jane Austen", "wrote", ["Emma"], "Jane Austen wrote Emma."),
        ("Emma", "written by", ["Jane Austen"], "Emma was written by Jane Austen."),
        ("Turnover", "grew by", ["5%"], "urnover grew by 5%."),
        ("Gull Bun", "also contains", ["nuts"], "Gull Bun also contains nuts."),
        ("iPad", "has", ["screen"], "iPad has a screen."),
    ],
)
def test_a_fact_reads_as_english(bot, head, relation, tails, sentence):
    triples = [Triple(head, clean_relation(relation), tail) for tail in tails]
    assert statement(triples, str, bot.systems.writer.model.log_probs).endswith(sentence)


def test_braces_in_a_name_stay_text():
    triple = Triple("{1}", "Has", "{0.x}")
    assert statement([triple], str, lambda texts: [0] * len(texts)) == "{1} has {0.x}."


def test_every_relation_of_the_training_graphs_has_a_frame():
    for triple in {triple for lesson in read_lessons("training") for triple in lesson.triples}:
        sentence = statement([triple], str, lambda texts: np.zeros(len(texts))).lower()
        assert triple.head in sentence
        assert triple.tail in sentence
