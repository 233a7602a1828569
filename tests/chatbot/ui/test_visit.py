from chatbot.ui.panels import chat_panel
from chatbot.ui.visit import Visit


def test_a_closed_pool_leaves_the_chat_shown_as_scored_and_not_given(bot):
    visit, sent = Visit(bot, None, "tea", "blurt"), {"g_coh": "2", "effectiveness": "1", "give": ""}
    visit.say("hello")
    visit.score(sent)
    visit.withdraw("")
    bot.studies.close("pool")
    try:
        visit.score(sent | {"g_coh": "0"})
    finally:
        with bot.database.transaction(write=True) as db:
            db.execute("update studies set closed = 0 where name = 'pool'")
    assert "The rating pool is closed" in visit.notice
    assert "You scored this chat 0 and 1</summary>" in chat_panel(visit.chat)
