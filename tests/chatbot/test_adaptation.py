import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from markupsafe import escape

from chatbot import adaptation
from chatbot.evaluation import adapting
from chatbot.ui.editing import Editing
from chatbot.workspace import Workspace
from models.training import few_shot

MESSAGE = "we took the dog to the vet"


def choices(bot, message=MESSAGE, workspace="demo"):
    """The way to the target by a picnic is a detour, which an edit alone does not make it take."""
    return bot.start("car", seed=0, workspace=workspace).say(message).choices


def panel(space):
    return Editing(space, {}).report_panel()


def test_adapting_teaches_the_step_on_new_lines_and_undo_takes_it_back(bot, space):
    untouched, elsewhere = choices(bot), choices(bot, "I play the piano")
    space.add("dog", "RelatedTo", "picnic")
    edited = choices(bot)
    report = space.adapt()
    assert report.before < report.after == 1
    assert report.losses[-1] < report.losses[0] / 5
    assert report.steps == [["dog", "picnic"]]
    assert bot.workspace("demo").report == report
    assert edited["picnic"] < 0.5 < choices(bot)["picnic"]
    assert choices(bot, "I play the piano") == pytest.approx(elsewhere, abs=0.05)
    assert choices(bot, workspace="other") == untouched
    space.undo()
    assert space.report is None
    assert choices(bot) == untouched


def test_an_adaptation_outlasts_later_edits_but_not_its_own_triple(bot, space):
    space.add("dog", "RelatedTo", "picnic")
    report = space.adapt()
    space.add("cat", "RelatedTo", "rocket")
    assert space.report == report
    space.remove("picnic", "RelatedTo", "dog")
    assert space.model is bot.systems.policy
    space.undo()
    assert space.report == report


def test_an_adaptation_of_other_weights_is_learned_again_once(bot, space, monkeypatch):
    space.add("dog", "RelatedTo", "picnic")
    space.add_example("my dog barks")
    report = space.adapt()
    space.add("cat", "RelatedTo", "rocket")  # Never adapted to, so it is not learned now either.
    adapted = choices(bot)
    store, older = bot.graphs.store, {"model": "older", "shifts": b"of another shape"}
    store.renew_adaptation(replace(store.adaptation(space.key), **older))
    assert choices(bot) == pytest.approx(adapted, abs=0.02)
    assert space.report == report
    monkeypatch.delattr(few_shot, "learn_gently")
    assert Workspace(bot.systems, "demo").model.head.memory.any()


def test_lessons_lead_to_the_item_whichever_end_it_is(bot, space):
    def first_step():
        chat = bot.start("Flat White", seed=0, workspace="demo")
        return chat.say("my dog loves the farm").keyword

    space.add("Pup Cup", "free for", "dog")
    space.add("milk", "part of", "Pup Cup")
    space.add("Flat White", "made of", "milk")
    assert first_step() != "pup cup"
    report = space.adapt()
    assert sorted(report.steps) == [["dog", "pup cup"], ["milk", "flat white"], ["milk", "pup cup"]]
    assert {one.target for one in report.comparisons} <= {"pup cup", "flat white"}
    assert first_step() == "pup cup"


def test_an_example_line_decides_for_the_concept_that_it_names(space):
    space.add("zorblat", "IsA", "coffee")
    with pytest.raises(ValueError, match="must name a concept"):
        space.add_example("nothing to do with it")
    plain = space.adapt()
    space.add_example("I spilled my zorblat on the piano")
    report = space.adapt()
    assert plain.steps == [["coffee", "zorblat"]]
    assert report.steps == [["coffee", "zorblat"], ["zorblat", "coffee"]]
    assert report.examples == ["I spilled my zorblat on the piano"]


def test_the_oldest_of_many_triples_is_learned_and_any_left_out_are_counted(
    bot, space, tmp_path, monkeypatch
):
    rows = [f"ware {n},RelatedTo,{topic}" for n, topic in enumerate(bot.graph.topics(2)[:200])]
    (tmp_path / "shop.csv").write_text("\n".join(rows))
    space.add("dog", "RelatedTo", "picnic")
    space.import_file(tmp_path / "shop.csv")
    edited, report = choices(bot), space.adapt()
    assert (len(report.steps), report.left_out) == (len(space.changes.added), 0)
    assert choices(bot)["picnic"] > 2 * edited["picnic"]
    assert report.losses[-1] > few_shot.ENOUGH / 10  # Full steps would overshoot.
    monkeypatch.setattr(adaptation, "MAX_TRIPLES", len(space.changes.added) - 1)
    assert ["dog", "picnic"] not in space.adapt().steps
    assert "Too old to be practised: 1 triple" in panel(space)


def test_the_steps_run_on_accelerates_device_and_chats_use_the_result(bot, space, monkeypatch):
    """The meta device stands in for a GPU. It holds no numbers, so reading one gives a zero."""
    devices, descend, item = set(), few_shot.descend, torch.Tensor.item

    def watched(learner, sets, steps):
        inputs = [x for one in sets for x in (one.answers, *vars(one.encoded).values())]
        devices.update(x.device.type for x in (*inputs, *learner.parameters(), *learner.buffers()))
        return descend(learner, sets, steps)

    space.add("dog", "RelatedTo", "picnic")
    space.add_example("my dog barks")
    edited = choices(bot)
    with monkeypatch.context() as patch:
        patch.setattr(few_shot, "descend", watched)
        patch.setattr(torch.Tensor, "item", lambda x: 0.0 if x.is_meta else item(x))
        patch.setattr(torch.Tensor, "cpu", lambda x: torch.zeros(x.shape) if x.is_meta else x)
        for module in (few_shot, adaptation):
            patch.setattr(module, "working_device", lambda: "meta")
        assert {space.adapt().device} == devices == {"meta"}
    assert space.model is not bot.systems.policy
    assert choices(bot) == pytest.approx(edited, abs=0.01)


def test_the_report_shows_the_replies_that_chats_give(bot, space):
    space.add("dog", "RelatedTo", "picnic")
    shown = space.adapt().comparisons[0]
    before, after = (response.reply for response in shown.responses)
    turn = bot.start(shown.target, workspace="demo").say(shown.message)
    assert turn.keyword == "picnic"
    assert "picnic" in after
    assert "picnic" not in before
    words, figures = panel(space).split("<details")
    assert escape(before) in words
    assert escape(after) in words
    assert "Adapting changed" in words
    assert "%" not in words
    assert "100%" in figures


def test_a_report_of_no_change_says_so_and_claims_no_gain(space):
    space.add("zorblat", "IsA", "coffee")  # The only way there, so the edit alone takes it.
    report = space.adapt()
    assert report.before == report.after
    assert "Adapting changed no reply" in panel(space)
    assert "once adapted" not in panel(space)


@pytest.mark.parametrize("has_steps", [True, False])
def test_questions_are_in_effect_once_adapted_and_while_they_stand(
    bot, space, monkeypatch, has_steps
):
    def answer():
        return bot.start("volcano", seed=0, workspace="demo").say("Fog Tea, how many shells?").reply

    if not has_steps:
        monkeypatch.setattr(adaptation, "rivals", lambda *_: [])
    for item, price in (("Gull Bun", "2 pounds"), ("Fog Tea", "3 pounds")):
        space.add(item, "price", price)
        space.add(item, "contains", "sugar")
    asked = [
        "how many shells for a Gull Bun?",
        "how many shells is it?",
        "Gull Bun, how many shells?",
    ]
    for question in asked:
        space.add_question(question, "price")
    assert space.questions == {}
    assert "3 pounds" not in answer()
    report = space.adapt()
    assert bool(report.steps) == has_steps
    assert list(space.questions) == asked
    assert "3 pounds" in answer()
    shown = {one.message: one for one in report.comparisons if one.about == "fog tea"}
    assert len(shown) == 3
    assert ["3 pounds" in x.reply for x in shown["Fog Tea, how many shells?"].responses] == [
        False,
        True,
    ]
    assert "Asked about Fog Tea" in panel(space)
    space.remove_question(asked[0])
    assert list(space.questions) == asked[1:]


def test_what_release_0_2_0_stored_opens_whole_and_shows(bot, space):
    text = (Path(__file__).parent / "report_0.2.0.json").read_text()
    saved, store = json.loads(text), bot.graphs.store
    space.add("dog", "RelatedTo", "picnic")
    edited = choices(bot)
    store.add_adaptation(space.key, store.version(space.key), "0.2.0's", b"its shifts", text)
    opened = json.loads(space.report.to_json())
    assert saved.items() <= (opened | opened["comparisons"][0]).items()
    assert edited["picnic"] < 0.5 < choices(bot)["picnic"]
    assert all(escape(response["reply"]) in panel(space) for response in saved["responses"])


def test_removals_need_no_learning_and_no_edits_are_refused(space):
    with pytest.raises(ValueError, match="Edit the graph first"):
        space.adapt()
    space.unlink("dog", "park")
    report = space.adapt()
    assert (report.before, report.after, report.losses) == (1, 1, [])


def test_the_benchmark_keeps_the_edit_apart_from_the_learning(monkeypatch):
    monkeypatch.setattr(adapting, "SEEDS", 1)
    monkeypatch.setattr(adapting, "TUNING_EDITS", 1)
    rows = {(row[0], row[1]): row for row in adapting.table(adapting.Benchmark(None, 3, 0).run())}
    assert float(rows["no adaptation", "0"][2]) < float(rows["ADML", "3"][2])
    assert rows["no adaptation", "0"][-1] == "100.0"
    assert {shots for name, shots in rows if name.startswith("MAML")} == {"1", "3", "5"}


@pytest.mark.parametrize(
    ("edit", "practised"),
    [
        (lambda s: s.change(("cat", "RelatedTo", "rocket"), "cat", "RelatedTo", "robot"), "robot"),
        (lambda s: s.remove("cat", "RelatedTo", "rocket"), None),
        (lambda s: s.undo(), None),
    ],
    ids=["change", "remove", "undo"],
)
def test_losing_one_practised_triple_keeps_what_was_learned_of_the_rest(
    bot, space, edit, practised
):
    space.add("dog", "RelatedTo", "picnic")
    space.add("cat", "RelatedTo", "rocket")
    report = space.adapt()
    edit(space)
    assert dict(space.report.steps) == {"dog": "picnic"} | ({"cat": practised} if practised else {})
    assert choices(bot)["picnic"] > 0.5
    (space.redo if space.undone else space.undo)()
    assert space.report == report


def test_correcting_the_only_practised_triple_adapts_to_the_correction(space):
    space.add("zorblta", "IsA", "coffee")
    space.adapt()
    space.change(("zorblta", "IsA", "coffee"), "zorblat", "IsA", "coffee")
    assert space.report.steps == [["coffee", "zorblat"]]
