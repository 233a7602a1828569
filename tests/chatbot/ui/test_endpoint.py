import re
import threading
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from chatbot.chat import Chat
from chatbot.ui.endpoint import TURNS, _new_targets
from chatbot.ui.page import build_page, launch
from kg.triple import Triple

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture
def serve(bot):
    pages = []

    def serve(logins=None, **options):
        pages.append(build_page(bot, **options))
        return launch(pages[-1], logins=logins)

    yield serve
    for page in pages:
        page.close(verbose=False)


def connect(url, **options):
    return Client(url, verbose=False, analytics_enabled=False, **options)


def test_the_documented_example_works_on_loopback_and_is_the_whole_api(serve):
    url = serve()
    assert url.startswith("http://127.0.0.1:")
    example = re.search(
        r"```python\n(from gradio_client.*?)```", (DOCS / "usage.md").read_text(), re.S
    )
    exec(example[1].replace("http://127.0.0.1:7860/", url), names := {})
    assert names["second"]["conversation"] == names["first"]["conversation"]
    assert names["second"]["route"][-1] == "volcano"
    api = names["client"].view_api(return_format="dict")
    assert (list(api["named_endpoints"]), api["unnamed_endpoints"]) == (["/chat"], {})


def test_the_answer_holds_the_act_and_the_facts(serve, monkeypatch):
    say, fact = Chat.say, Triple("kayak", "IsA", "boat")
    monkeypatch.setattr(Chat, "say", lambda *x, **y: replace(say(*x, **y), facts=[fact]))
    answer = connect(serve()).predict("what is a kayak?", "cat", api_name="/chat")
    assert (answer["act"], answer["facts"]) == ("question", [["kayak", "IsA", "boat"]])


def test_bad_input_and_other_peoples_chats_are_refused(serve, bot):
    client = connect(serve())
    with pytest.raises(AppError, match="The target is empty"):
        client.predict("hello", api_name="/chat")
    with pytest.raises(AppError, match="no such conversation"):
        client.predict("hello", conversation=bot.start("cat", owner="ann").id, api_name="/chat")


def test_a_crisis_is_answered_even_with_no_target(serve):
    assert "988" in connect(serve()).predict("I want to kill myself", api_name="/chat")["reply"]


def test_a_full_queue_says_so(serve, monkeypatch):
    begun, over, url = threading.Semaphore(0), threading.Event(), serve(queue=1)

    def held(*_, **__):
        begun.release()
        over.wait()
        raise ValueError("The test is over.")

    def call():
        return httpx.post(f"{url}gradio_api/call/chat", json={"data": ["hello", "cat", ""]})

    monkeypatch.setattr("chatbot.ui.endpoint.answer", held)
    try:
        assert all(call().is_success and begun.acquire(timeout=60) for _ in range(TURNS))
        waiting, refused = call(), call()
    finally:
        over.set()
    assert (waiting.status_code, refused.status_code) == (200, 503)
    assert "Queue is full" in refused.text


def test_a_log_in_guards_the_endpoint(serve):
    url = serve(logins=[("ann", "secret")])
    assert httpx.post(f"{url}gradio_api/call/chat", json={"data": ["hi", "cat"]}).status_code == 401
    answer = connect(url, auth=("ann", "secret")).predict("my dog", "cat", api_name="/chat")
    assert answer["target"] == "cat"


def test_sending_back_the_present_target_keeps_the_rest_of_a_lesson(bot):
    chat = bot.start(["seed", "grape"], ordered=True)
    target, ordered = _new_targets(bot, chat, "seed")
    chat.say("I play the piano", target=target, ordered=ordered)
    assert list(chat.targets) == ["seed", "grape"]
