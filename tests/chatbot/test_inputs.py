import pytest

from chatbot.inputs import clean_concept, clean_message


@pytest.mark.parametrize(
    ("typed", "concept"),
    [
        (" The Volcanoes! ", "volcano"),
        ("\ufeffIce_Cream", "ice cream"),
        ('"dogs"', "dog"),
        ("glasses", "glasses"),
        ("Scunthorpe", "scunthorpe"),
        ("cocktail", "cocktail"),
        ("Crème brûlée", "crème brûlée"),
        ("Maine Coons", "maine coons"),
        ("Moby Dick", "moby dick"),
        ("null", "null"),
        ("ice-creams", "ice cream"),
        ("kids' zorblat", "kids' zorblat"),
    ],
)
def test_a_target_as_typed_means_its_concept(graph, typed, concept):
    assert clean_concept(typed, graph) == concept


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "empty"),
        ("\x00\u200b ", "empty"),
        (None, "must be text"),
        ("a" * 10**6, "the limit is 40"),
        ("one two three four five", "at most 4 words"),
        ("🌋", "letters, digits"),
        ("12345", "letters, digits"),
        ("<b>dog</b>", "letters, digits"),
        ("<|endoftext|>", "letters, digits"),
        ("火山", "English"),
        ("Sluts", "offensive"),
        ("fu\u200bck", "offensive"),
        ("suicide", "988"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_target_is_refused_with_its_cause(graph, typed, cause):
    with pytest.raises(ValueError, match=cause):
        clean_concept(typed, graph)


def test_a_message_loses_its_control_characters_and_keeps_the_rest():
    assert clean_message("a\x00b\u202e\ud800\r\n <i>*c*</i>  👩‍🚀") == "ab <i>*c*</i> 👩‍🚀"


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (" \n", "empty"),
        ("dog " * 251, "the limit is 1,000"),
        ("я люблю собак", "English"),
    ],
    ids=["empty", "huge", "russian"],
)
def test_a_bad_message_is_refused_with_its_cause(message, cause):
    with pytest.raises(ValueError, match=cause):
        clean_message(message)
