import pytest
import torch

from chatbot.evaluation import adapting
from chatbot.workspace import Workspace
from models.keyword.adaptable import AdaptableModel

MESSAGE = "we took the dog to the groomer"


def choices(bot, message=MESSAGE, workspace="demo"):
    return bot.start("pizza", seed=0, workspace=workspace).say(message).choices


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


def test_adapted_weights_open_whole_when_the_shipped_ones_change(bot, space, monkeypatch):
    space.add("dog", "RelatedTo", "picnic")
    space.adapt()
    shipped = bot.systems.policy
    monkeypatch.setattr(bot.systems, "policy", AdaptableModel(bot.graph.vectors))
    model = Workspace(bot.systems, "demo").model
    assert torch.equal(model.head.keys, shipped.head.keys)
    assert model.head.memory.any()


def test_a_new_concept_is_practised_and_an_example_line_joins_the_support(space):
    space.add("zorblat", "IsA", "coffee")
    plain = space.adapt()
    assert plain.steps == [["zorblat", "coffee"]]
    assert plain.after >= max(plain.before, 0.75)
    with pytest.raises(ValueError, match="must name a concept"):
        space.add_example("nothing to do with it")
    space.add_example("I spilled my zorblat on the piano")
    space.add_example("I need a coffee")
    report = space.adapt()
    assert report.examples == ["I spilled my zorblat on the piano"]
    assert report.losses[0] != plain.losses[0]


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
    assert space.report.steps == [["zorblat", "coffee"]]
