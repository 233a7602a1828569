import pytest
from playwright.sync_api import expect

from tests.chatbot.ui.steps import aim, click, drawing, drawn, say


def teach(page, *triple):
    for label, text in zip(("Head", "Relation", "Tail"), triple, strict=True):
        page.get_by_label(label, exact=True).fill(text)
    click(page, "Add")


def marks(page):
    canvas = drawing(page)
    return set(canvas.evaluate("() => edges.map((edge) => edge.mark)"))


def test_a_visitor_teaches_adapts_chats_and_reloads_and_another_sees_none_of_it(visit):
    page = visit()
    click(page, "Edit the graph")
    teach(page, "ZorBlat", "is a", "cofefe")
    page.locator(".doubt").get_by_role("button", name="coffee", exact=True).click()
    expect(page.locator(".editor .taught span")).to_have_text("ZorBlat is a kind of coffee")
    expect(page.get_by_label("Head", exact=True)).to_have_value("")
    click(page, "Adapt the bot")
    expect(page.locator(".losses li")).to_have_count(6)
    expect(page.locator(".adaptation")).to_contain_text("on the device cpu")
    expect(page.locator(".adaptation .line.user")).to_have_count(3)
    click(page, "Make it the target")
    expect(page.locator("#target input")).to_have_value("ZorBlat")
    say(page, "I need a big coffee")
    expect(page.locator(".chat .line.bot p")).to_contain_text("ZorBlat")
    assert "taught" in marks(page)

    page.reload()
    expect(page.locator(".changes")).to_contain_text("Added ZorBlat IsA coffee")
    expect(page.locator(".adaptation")).to_be_visible()
    other = visit("zorblat")
    click(other, "Edit the graph")
    expect(other.locator(".changes")).to_contain_text("No edits yet")
    say(other, "I need a big coffee")
    expect(other.locator(".plan .note")).to_contain_text("zorblat is not in the graph")
    expect(other.locator(".adaptation")).to_have_count(0)
    click(page, "Undo")
    expect(page.locator(".adaptation")).to_have_count(0)


def test_one_click_removes_a_link_and_the_plan_shows_the_old_route_beside_the_new(visit):
    page = visit("volcano")
    adapt = page.get_by_role("button", name="Adapt the bot")
    say(page, "I play the piano")
    expect(adapt).to_be_hidden()
    canvas = drawing(page)
    canvas.click(
        position=canvas.evaluate("() => network.canvasToDOM(network.getPosition('piano'))")
    )
    expect(page.locator(".concept b")).to_have_text("piano")
    page.locator(".links button").last.click()
    expect(page.locator(".replanned")).to_be_visible()
    assert "removed" in marks(page)
    assert "old" in drawn(page).values()
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Reset")
    expect(page.locator(".replanned")).to_have_count(0)
    expect(adapt).to_be_visible()
    page.locator(".editor [data-action=close]").click()
    expect(adapt).to_be_hidden()


def test_a_file_is_imported_changed_and_exported_and_its_text_stays_text(visit, tmp_path):
    page, name = visit(), "<img src=x onerror=hacked=1></script>{{1}}"
    click(page, "Edit the graph")
    (path := tmp_path / "shop.csv").write_text(f"{name};is a;coffee\ntea;IsA\n")
    page.get_by_label("Import triples").set_input_files(path)
    expect(page.get_by_text("Row 2 of shop.csv")).to_be_visible()
    path.write_text(f"{name};is a;coffee\n")
    page.get_by_label("Import triples").set_input_files(path)
    expect(page.get_by_role("status").filter(has_text="Imported 1 triple")).to_be_visible()
    page.get_by_label("Concept", exact=True).fill(name)
    click(page, "Open")
    expect(page.locator(".concept b")).to_have_text(name)
    expect(page.get_by_label("Concept", exact=True)).to_have_value("")
    page.locator(".taught [data-action=edit]").click()
    expect(page.get_by_label("Tail", exact=True)).to_have_value("coffee")
    page.get_by_label("Tail", exact=True).fill("tea")
    click(page, "Save")
    expect(page.locator(".changes li")).to_have_count(2)
    with page.expect_download() as download:
        click(page, "\u2193 CSV")
    assert download.value.path().read_text() == f"head,relation,tail,weight\n{name},IsA,tea,1.0\n"
    aim(page, name)
    say(page, "I like tea")
    assert name in drawn(page)
    assert page.evaluate("window.hacked") is None


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


@pytest.mark.parametrize(("width", "height"), [(390, 720), (1280, 800)])
def test_each_result_comes_into_view_and_the_keyboard_follows(visit, tmp_path, width, height):
    page = visit("volcano", width)
    page.set_viewport_size({"width": width, "height": height})
    notice, head = page.locator(".editor .notice"), page.get_by_label("Head", exact=True)

    def expect_notice(text):
        expect(notice).to_contain_text(text)
        expect(notice).to_be_in_viewport(ratio=0.99)

    press(page, "Edit the graph")
    expect(page.locator(".editor")).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".editor")).to_be_focused()
    head.focus()
    for text, key in (("zorblat", "Tab"), ("is a", "Tab"), ("coffee", "Enter")):
        page.keyboard.type(text)
        page.keyboard.press(key)
    expect_notice("Added zorblat IsA coffee")
    (path := tmp_path / "shop.csv").write_text("dog,RelatedTo,picnic\ntea,IsA,tea\n")
    page.get_by_label("Import triples").scroll_into_view_if_needed()
    page.get_by_label("Import triples").set_input_files(path)
    expect_notice("Left out 1 linking a concept to itself")
    press(page, "Adapt the bot")
    expect(page.locator(".adaptation .verdict")).to_be_in_viewport(ratio=0.99, timeout=60_000)
    press(page, "Change zorblat is a kind of coffee")
    expect(head).to_be_focused()
    expect(head).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Control+a")
    page.keyboard.type("Zorblatt\n")
    expect_notice("to Zorblatt IsA coffee. The bot is adapted to your graph as it is now.")
    expect(page.locator(".adaptation")).to_contain_text("dog \u2192 picnic")
    press(page, "Undo")
    expect_notice("Undid: Changed zorblat")
    page.get_by_label("Concept", exact=True).fill("piano")
    page.keyboard.press("Enter")
    expect(page.locator(".concept b")).to_have_text("piano")
    expect(page.locator(".editor summary").first).to_be_in_viewport()
    press(page, "Make it the target")
    expect(page.locator("#target input")).to_have_value("piano")
    expect(page.locator("#target input")).to_be_in_viewport()
    press(page, "Close the editor")
    expect(page.get_by_role("button", name="Edit the graph")).to_be_focused()


def test_undo_in_a_stale_tab_shows_the_other_tabs_edit_and_redo_brings_one_back(visit):
    page = visit()
    click(page, "Edit the graph")
    teach(page, "zorblat", "IsA", "coffee")
    expect(page.locator(".changes li")).to_have_text(["Added zorblat IsA coffee"])
    other = page.context.new_page()
    other.goto(page.url)
    teach(other, "quibbet", "IsA", "tea")
    both = ["Added quibbet IsA tea", "Added zorblat IsA coffee"]
    expect(other.locator(".changes li")).to_have_text(both)
    click(page, "Undo")
    expect(page.locator(".editor .notice")).to_contain_text("edited elsewhere")
    expect(page.locator(".changes li")).to_have_text(both)
    click(page, "Undo")
    expect(page.locator(".changes li")).to_have_text(both[1:])
    click(page, "Redo")
    expect(page.locator(".changes li")).to_have_text(both)
