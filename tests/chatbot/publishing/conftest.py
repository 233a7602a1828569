from contextlib import suppress

import pytest


@pytest.fixture
def publisher(bot):
    """Gives a workspace's publisher, and leaves nothing behind."""
    made = []
    yield lambda name: made.append(bot.publisher(name)) or made[-1]
    for owner in made:
        with suppress(ValueError):
            owner.withdraw()
        owner.delete_chats()
        owner.workspace.reset()


@pytest.fixture
def shop(publisher):
    shop = publisher("shop")
    shop.workspace.add("Zorblat", "IsA", "coffee")
    shop.workspace.add("Zorblat", "Costs", "$4")
    shop.workspace.add("Quiffle", "IsA", "cake")
    shop.workspace.avoid("alcohol")
    shop.publish("Bean Bot", "Hello there!", ["Zorblat", "Quiffle"])
    return shop
