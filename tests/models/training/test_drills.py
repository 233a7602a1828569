import random
from collections import Counter

from kg.words import mentions
from models.faults import invents_a_life
from models.training.drills import SIGNPOSTS, drills, read_questions


def test_each_word_comes_up_in_every_pass_in_a_line_that_the_bot_may_say(graph):
    questions = read_questions()
    lines = [x for t in drills(graph, 1, random.Random(0)) for x in t.turns if x.speaker == "bot"]
    expected = {word: 2 if question.answers else 1 for word, question in questions.items()}
    assert Counter(line.keyword for line in lines) == expected
    for line in lines:
        assert mentions(line.text, line.keyword)
        assert not invents_a_life(line.text)
        if line.source:
            assert line.keyword in graph.neighbours(line.source)
            assert not any(signpost in line.text for signpost in SIGNPOSTS)
