import pytest

from chatbot.studies.blinding import alike
from chatbot.studies.design import items_of
from models.transcript import Line, Transcript


@pytest.mark.parametrize(
    ("printed", "tokenised"),
    [
        (
            "I don\u2019t know, it's \"well-made\" (really)!Isn't it 3.5?",
            "i do n't know , it ' s \" well - made \" ( really ) !  isn't it 3.5 ?",
        ),
        ("In 2019, 5 of us moved - it was hard.", "in 2019 , 5 of us moved - it was hard ."),
        ("At 10:30 it cost $1,200.50, or 5%.", "at 10 : 30 it cost $ 1 , 200 . 50 , or 5 % ."),
        ("My mother-in-law\u2014she's 80\u2026", "my mother - in - law -- she 's 80 ..."),
        ('He said "go!" twice.I went', 'he said " go ! " twice . i went'),
    ],
)
def test_tokenised_and_printed_text_look_alike(printed, tokenised):
    assert alike(printed) == alike(tokenised)


@pytest.mark.parametrize(
    "text",
    [
        "In 2019, 5 of us moved - it was hard",
        "I like dogs - cats too, and well-known ones.",
        "We were 3. 5 more came at 6, 200 by 7: 30 left.",
        "It was -5, then .5, and 7 - 2 is 5",
        "Add 1\u00bd cups to 10\u00b2 peas",
        "See bbc.com, e.g. on the U.S. at 9 a.m.",
        "The boys' t-shirts have the letter 's' on them",
        'Use 5" nails and 6" screws, or "glue" and "tape"',
        "Short- and long-term plans cost 5$ each :( sorry :D",
    ],
)
def test_printed_text_loses_only_its_capitals(text):
    assert alike(text) == text.lower()


def test_openers_that_differ_only_in_spacing_make_a_pair():
    openers = {"x": "Well-made tea", "y": "well - made tea"}
    dialogues = [Transcript("tea", (Line("user", text),), s) for s, text in openers.items()]
    assert len(items_of(dialogues, paired=True)) == 1
