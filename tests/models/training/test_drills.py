import random
from collections import Counter

from models.training.drill_lines import read_parts

from kg.words import mentions
from models.training.drills import SIGNPOSTS, drills
from models.writer.checks import invents_a_life


def test_each_word_comes_up_in_every_pass_in_a_line_that_the_bot_may_say(graph):
    questions = read_parts().questions
    dialogues = drills(graph, 1, random.Random(0))
    lines = [line for t in dialogues for line in t.turns[1:] if line.speaker == "bot"]
    expected = {word: 2 if question.answers else 1 for word, question in questions.items()}
    assert Counter(line.keyword for line in lines) == expected
    for line in lines:
        assert mentions(line.text, line.keyword)
        assert not invents_a_life(line.text)
        if line.source:
            assert line.keyword in graph.neighbours(line.source)
            assert not any(signpost in line.text for signpost in SIGNPOSTS)


def test_no_passes_give_no_drills(graph):
    assert not list(drills(graph, 0, random.Random(0)))
