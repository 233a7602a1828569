"""The plan's frame, in Chromium."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.chatbot.ui.steps import aim, click, drawing, drawn, say

# Notes, at each painting, whether any box is still on its way.
WATCH = """() => {
  window.strays = [];
  network.on("afterDrawing", () => strays.push([...parts.boxes.values()].some(
    ({ now, to }) => Math.abs(now.y - to.y) > 0.01 || Math.abs(now.alpha - to.alpha) > 0.01)));
}"""


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_one_frame_changes_in_place_and_glides_unless_motion_is_reduced(visit, motion):
    page = visit("volcano", reduced_motion=motion)
    say(page, "I play the piano")
    drawing(page).evaluate(WATCH)
    aim(page, "espresso martini")  # A note comes before the frame, and then goes.
    say(page, "my car broke down")
    assert "volcano" not in drawn(page)
    aim(page, "owl")
    say(page, "my cat is asleep")
    canvas = drawing(page)
    assert canvas.evaluate("() => strays.includes(true)") == (motion != "reduce")
    assert canvas.evaluate("() => data.nodes.getIds().sort()") == canvas.evaluate(
        "() => nodes.map(({ id }) => id).sort()"
    )


def test_on_a_phone_each_relation_of_the_route_is_written_and_nothing_overlaps(visit):
    page = visit("volcano", 360, 720)
    for message in ("I play the piano", "my car broke down"):
        say(page, message)
        boxes, captions, specks, links, width = drawing(page).evaluate(
            """() => [[...layout.boxes.values()], layout.captions.map(({ link, ...all }) => all),
                      [...layout.specks.values()], edges.filter(isMain), innerWidth]"""
        )
        assert [caption["text"] for caption in captions] == [link["label"] for link in links]
        assert min(caption["size"] for caption in captions) >= 13
        assert len(specks) >= 5
        places = [*boxes, *captions, *specks]
        assert all(place["w"] / 2 <= place["x"] <= width - place["w"] / 2 for place in places)
        for a, b in combinations(places, 2):
            apart = (2 * abs(a[at] - b[at]) >= a[size] + b[size] for at, size in ("xw", "yh"))
            assert any(apart), (a, b)


def test_a_click_opens_a_box_but_not_the_explored_graph(visit):
    page = visit("volcano")
    say(page, "I play the piano")
    canvas = drawing(page)
    for kind in ("specks", "boxes"):  # A first click that was taken would hold up the second.
        place = canvas.evaluate(f"() => [...layout.{kind}.values()][0]")
        canvas.click(position={axis: place[axis] for axis in "xy"})
    expect(page.locator(".concept b")).to_have_text("piano")
    assert drawing(page, ".editor iframe").evaluate("() => data.nodes.length") > 5


def test_no_frame_outlives_its_chat_into_a_game(visit):
    page = visit("volcano")
    say(page, "I play the piano")
    drawing(page)
    click(page, "Guess the target")
    expect(page.locator(".mystery")).to_be_visible()
    say(page, "hello")
    assert page.frames == [page.main_frame]
    expect(page.locator("[data-drawing]")).to_have_count(0)


def test_the_frame_is_sandboxed_and_markup_in_a_name_stays_text(visit):
    page, name = visit("volcano"), '</script><img src=x onerror="hacked=1"> href'
    say(page, "I play the piano")
    drawing(page)
    page.locator(".drawing iframe").evaluate(
        """(frame, label) => {
          const given = JSON.parse(frame.dataset.drawing);
          for (const node of given.nodes) node.label = label;
          frame.dataset.drawing = JSON.stringify(given);
        }""",
        name,
    )
    assert list(drawn(page)) == [name]
    assert drawing(page).evaluate("() => [origin, document.images.length]") == ["null", 0]
