import io

import openpyxl
import pytest

from chatbot.editor import Editor
from chatbot.storage import workspaces as stored
from chatbot.storage.workspaces import BROWSER, EVERYONE
from tests.chatbot.test_import import load

NOTE = "Free for every dog. Ask at the counter!"
DAMAGE = "what's the damage?"


@pytest.fixture
def shop(space):
    space.add("Pup Cups", "costs", "two dollars")
    space.note("pup cups", NOTE)
    space.add_question(DAMAGE, "COSTS")
    return space


def test_a_note_is_written_replaced_removed_and_brought_back(shop, bot):
    assert (shop.graph.note("pup cups"), bot.graph.note("pup cups")) == (NOTE, None)
    shop.note("Pup Cups", f" {NOTE}\n")
    assert len(shop.history()) == 3
    shop.note("pup cups", "Sold\nout. \U0001f415\u200d\U0001f9ba\0")
    assert shop.notes == {"pup cups": "Sold out. \U0001f415\u200d\U0001f9ba"}
    shop.note("pup cups", " ")
    assert shop.notes == {}
    assert shop.undo() == "Removed the note on Pup Cups"
    shop.undo()
    assert shop.notes == {"pup cups": NOTE}
    shop.redo()
    assert shop.graph.note("pup cups").startswith("Sold out.")


@pytest.mark.parametrize(
    ("concept", "text", "cause"),
    [
        ("zorblat", NOTE, "not in the graph"),
        ("dog", "a" * 301, "limit is 300"),
        ("dog", None, "must be text"),
        ("dog", "...", "needs a letter"),
        ("dog", "It is fucking great.", "offensive or harmful"),
        ("dog", "A fine pet. You should kill yourself.", "offensive or harmful"),
    ],
)
def test_an_unfit_note_is_refused(space, concept, text, cause):
    with pytest.raises(ValueError, match=cause):
        space.note(concept, text)
    assert not space.history()


@pytest.mark.parametrize(
    "text", ["Chocolate is poisonous to dogs.", "Contains nuts, so tell us of any allergy."]
)
def test_a_warning_is_a_fit_note(space, text):
    space.note("The Dogs", text)
    assert space.graph.note("dog") == text


@pytest.mark.parametrize("name", ["PUP CUPS", "Pup-Cups", "Puppuccino"])
def test_a_note_follows_a_new_name(shop, name):
    shop.change(("Pup Cups", "Costs", "two dollars"), name, "Costs", "two dollars")
    assert shop.changes.notes == {name.lower(): NOTE}
    assert "took" not in shop.undo()
    assert shop.changes.notes == {"pup cups": NOTE}


def test_a_note_stays_with_a_concept_that_stays_and_passes_to_no_known_one(shop):
    shop.add("Pup Cups", "IsA", "treat")
    shop.change(("Pup Cups", "IsA", "treat"), "zorblat", "IsA", "treat")
    assert shop.changes.notes == {"pup cups": NOTE}
    shop.change(("Pup Cups", "Costs", "two dollars"), "coffee", "Costs", "two dollars")
    assert shop.changes.notes == {}


def test_notes_and_questions_leave_with_their_last_triple_and_come_back_with_it(shop):
    shop.note("dog", "Welcome inside.")
    shop.remove("Pup Cups", "costs", "two dollars")
    assert (shop.changes.notes, shop.changes.questions) == ({"dog": "Welcome inside."}, {})
    assert shop.undo().endswith("which took 1 note and 1 question with it")
    assert (shop.graph.note("pup cups"), shop.changes.questions) == (NOTE, {DAMAGE: "Costs"})


def test_a_note_on_a_concept_that_the_operator_took_back_is_not_given(bot, space):
    (operator := Editor(bot.graphs, EVERYONE)).add("zorblat", "IsA", "coffee")
    try:
        space.note("zorblat", NOTE)
    finally:
        operator.reset()
    assert space.graph.note("zorblat") is None
    assert NOTE not in space.export().decode()


def test_a_question_asks_for_one_relation_of_the_owners(shop):
    with pytest.raises(ValueError, match="None of your triples has the relation IsA"):
        shop.add_question("what sort?", "is a")
    with pytest.raises(ValueError, match="offensive or harmful"):
        shop.add_question("how fucking much?", "costs")
    shop.add("Pup Cups", "is a", "treat")
    shop.add_question(DAMAGE.upper(), "is a")
    assert shop.changes.questions == {DAMAGE: "IsA"}
    shop.remove_question(DAMAGE.title())
    assert shop.changes.questions == {}
    with pytest.raises(ValueError, match="no example question"):
        shop.remove_question(DAMAGE)


def test_both_count_toward_the_limit_and_can_be_removed_from_a_full_history(bot, monkeypatch):
    monkeypatch.setattr(stored, "MAX_BROWSER_EDITS", 3)
    monkeypatch.setattr(stored, "HISTORY", 1)
    full = Editor(bot.graphs, f"{BROWSER}notes")
    full.add("zorblat", "costs", "money")
    full.note("zorblat", NOTE)
    full.add_question(DAMAGE, "costs")
    with pytest.raises(ValueError, match="would make 4 edits"):
        full.note("dog", NOTE)
    with pytest.raises(ValueError, match="would make 4 edits"):
        full.add_question("how much?", "costs")
    full.note("zorblat", "")
    full.remove("zorblat", "costs", "money")
    assert full.changes.size == 0


@pytest.mark.parametrize("kind", [".csv", ".tsv", ".xlsx"])
def test_an_export_rebuilds_them_and_holds_no_formula(shop, tmp_path, kind):
    texts = [
        "=SUM(A1)",
        "'=A1",
        "- 20% off",
        "4.50",
        'Try "ours" , it\'s café; hot',
        '"Hi" she said',
    ]
    for concept, text in zip(("dog", "cat", "tea", "cake", "milk", "owl"), texts, strict=True):
        shop.note(concept, text)
        shop.add_question(text, "costs")
    before, data = shop.changes, shop.export(kind)
    shop.reset()
    assert "Kept 7 notes and 7 questions." in str(load(shop, tmp_path, data, f"shop{kind}"))
    assert shop.changes == before
    load(shop, tmp_path, data, f"shop{kind}")
    assert len(shop.history()) == 1
    if kind == ".xlsx":
        cells = (cell for row in openpyxl.load_workbook(io.BytesIO(data)).active for cell in row)
        assert "f" not in {cell.data_type for cell in cells}
    else:
        assert data.decode().count("'=SUM(A1)") == 2


def test_an_import_takes_them_in_any_order_and_names_the_rows_that_it_leaves_out(space, tmp_path):
    rows = [
        f"pup cup,,{NOTE},,Note",
        f"{DAMAGE},costs,,,question",
        "Pup Cup,Costs,two dollars",
        "zorblat,,Our best.,,note",
        "what sort?,IsA,,,ask",
        "dog,,It is fucking great.,,note",
    ]
    assert sorted(load(space, tmp_path, "\n".join(rows)).left_out.values()) == [[4], [5], [6]]
    assert (space.notes, space.changes.questions) == ({"pup cup": NOTE}, {DAMAGE: "Costs"})
    assert space.graph.spelled("pup cup") == "Pup Cup"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("dog,Welcome inside.,,,note", "text as the tail"),
        ("dog,,,,note", "note is empty"),
        ("dog,,#REF!,,note", "spreadsheet's error"),
        ("dog,IsA,what sort?,,ask", "text as the head"),
    ],
)
def test_a_malformed_row_of_either_is_named(space, tmp_path, row, cause):
    with pytest.raises(ValueError, match=f"Row 2 .*{cause}"):
        load(space, tmp_path, f"dog,IsA,robot\n{row}")
