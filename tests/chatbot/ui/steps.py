"""What a visitor does on the page."""

from playwright.sync_api import expect


def aim(page, target):
    page.locator("#target input").fill(target)
    page.keyboard.press("Enter")


def say(page, message):
    replies = page.locator(".chat .line.bot").count()
    page.get_by_placeholder("Say something").fill(message)
    page.keyboard.press("Enter")
    expect(page.locator(".chat .line.bot")).to_have_count(replies + 1)
    expect(page.get_by_placeholder("Say something")).to_have_value("")
    settle(page)


def settle(page):
    expect(page.locator("body.waiting, .unsent")).to_have_count(0)


def choose(page, control, option):
    """A system or a writer."""
    if not page.locator(f"#{control} input").is_visible():
        page.get_by_role("button", name="System and writer").click()
    page.locator(f"#{control} input").click()
    page.get_by_role("option", name=option).click()


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drawing(page, frame=".drawing iframe"):
    """The frame's canvas, once it has come to rest on what the page last gave it."""
    element = page.locator(frame).element_handle()
    element.content_frame().wait_for_function(
        "(given) => typeof received === 'string' && received === given && !glide",
        arg=element.get_attribute("data-drawing"),
        polling=50,
    )
    return page.frame_locator(frame).locator("canvas")


def drawn(page):
    """Each box in the plan, with its role."""
    return dict(drawing(page).evaluate("() => nodes.map((node) => [node.label, node.role])"))
