import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.concepts import ConceptFinder
from kg.words import forms, same_word


@pytest.fixture(scope="module")
def find(bot):
    finder = ConceptFinder(bot.graph)
    return lambda text: finder.find(text, bot.graph.vectors.place(bot.encoder.encode([text]))[0])


@pytest.mark.parametrize(
    ("message", "concept"),
    [
        ("I love my dog", "dog"),
        ("I LOVE MY DOGS", "dog"),
        ("the geese were so loud", "goose"),
        ("I was born to cook pasta", "pasta"),
        ("we got Ice Creams", "ice cream"),
        ("yeah i think i really want a guitar", "guitar"),
        ("time for my check-up", "checkup"),
        ("my mother-in-law is here", "mother-in-law"),
        ("I don't like tea, I like coffee", "coffee"),
    ],
)
def test_the_first_concept_is_what_the_message_is_about(find, message, concept):
    assert find(message)[0].concept == concept


@pytest.mark.parametrize(
    "message",
    [
        "no",
        "hi",
        "sup",
        "Good evening!",
        "yeah sure",
        "lol ok",
        "not really",
        "how are you?",
        "I know",
        "🙂🎉",
    ],
)
def test_small_words_have_no_subject(find, message):
    assert not [mention for mention in find(message) if mention.is_subject]


@pytest.mark.parametrize(
    ("message", "wrong"),
    [("I was born here", "bear"), ("I am training", "train"), ("My In-laws are here", "law")],
)
def test_a_word_is_not_taken_for_the_noun_that_it_resembles(find, message, wrong):
    assert wrong not in [mention.concept for mention in find(message)]


@given(message=st.text(st.characters(exclude_categories=["Cs"]), max_size=200))
def test_any_text_gives_known_concepts_once_each_in_order(find, graph, message):
    found = find(message + " dog")
    assert all(mention.concept in graph for mention in found)
    assert len({mention.concept for mention in found}) == len(found)
    assert found == sorted(found, key=lambda mention: -mention.salience)


@given(choice=st.data(), case=st.sampled_from([str.lower, str.upper, str.title]))
def test_a_topic_is_found_in_any_case_and_form(find, graph, choice, case):
    topic = choice.draw(st.sampled_from(graph.topics(2)))
    form = choice.draw(st.sampled_from([f for f in forms(topic) if f in (topic, topic + "s")]))
    assert same_word(find(case(f"tell me about {form}"))[0].concept, topic)
