import io

import openpyxl
import pytest

from chatbot.editor import Editor
from chatbot.storage import workspaces as stored
from chatbot.storage.workspaces import BROWSER

CLEAN = "head,relation,tail,weight\nnull,IsA,coffee,1.0\nZorblat,SoldWith,cake,2.5\n"
AWKWARD = ["=SUM(A1)", "+1 day", "@home2", "007", "1-2", "May 5", "true", "Café, Ltd", 'a "b" c']


def load(space, folder, data, name="triples.csv"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return space.import_file(folder / name)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffHEAD;Relation;Tail;WEIGHT\r\nnull;is a;Coffee;\r\n;;;\r\n"
        "Zorblat;sold with;CAKE;2,5\r\n",
        "null;IsA;coffee;1,0\nZorblat;SoldWith;cake;2,5\nthe zorblat;SoldWith;cake;2,5",
        'Concept 1,Relation type,Concept 2,Weight (optional)\n"null" ,IsA,coffee\n'
        "Zorblat,SoldWith,cake,2.5",
        "Tails,Relations,Heads,Weights\ncoffee,IsA,null\ncake,SoldWith,Zorblat,2.5",
        "Our wares\n\nnull\tISA\tcoffee\nZorblat\tsold_with\tcakes\t2.5",
        "Wares,2026\nnote,weight,tail,relation,head\nx,,coffee,IsA,null\n,2.5,cake,SoldWith,Zorblat",
        "Product,Relation,Thing,Weight\nnull,IsA,coffee\nZorblat,SoldWith,cake,2.5\nnull,IsA,coffee",
    ],
)
def test_a_file_as_people_save_it_gives_what_a_clean_one_does(space, tmp_path, text):
    assert load(space, tmp_path, text).triples == 2
    assert space.export().decode() == CLEAN


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("tea,IsA", "tail is empty"),
        ("tea,IsA,#N/A", "spreadsheet's error"),
        ("tea", "relation is empty"),
        ("tea,IsA,drink,heavy", "weight must be a number"),
        ("tea,IsA,drink,2,5", "has 5 cells"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(space, tmp_path, row, cause):
    with pytest.raises(ValueError, match=rf"Row 5 of triples\.csv: .*{cause}"):
        load(space, tmp_path, f"{CLEAN}\n{row}\n")
    assert not space.history()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('tea,IsA,"drink\nblip,IsA,tea\n', "Row 1 .*quotation mark"),
        ("blip;IsA;tea\nblop,IsA,tea\nblup,IsA,tea", "Row 1 .*is empty"),
        ("blip IsA tea\nblop,IsA,tea", "Row 1 .*is empty"),
        ("Item,Category,Relation\nblip,tea,IsA", "Row 1 .*unclear header"),
        ("tail,relation,name\ntea,IsA,blip", "Row 1 .*unclear header"),
        ("a,IsA," + "b" * 200_000, "Row 1 .*too long"),
    ],
    ids=range(6),
)
def test_an_ambiguous_file_is_refused(space, tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        load(space, tmp_path, text)


def test_names_that_only_look_like_plurals_or_disguised_words_are_kept(space, tmp_path):
    load(space, tmp_path, "Pilates ball,IsA,toys\nZorbo 717,IsA,coffee\nLeggos,IsA,toy")
    assert [head for head, *_ in space.changes.triples()] == ["Pilates ball", "Zorbo 717", "Leggos"]


def test_rows_of_no_use_are_left_out_and_named(space, tmp_path):
    result = load(
        space,
        tmp_path,
        f"{CLEAN}dogs,FormOf,dog\nslut,IsA,word\n"
        "red light,IsA,two girls one cup\nx,IsA,a dirty SLUT\nwant to die,IsA,x\n",
    )
    assert "itself: row 4." in str(result)
    assert "self-harm: row 5, 6, 7, 8." in str(result)
    assert space.export().decode() == CLEAN


@pytest.mark.parametrize("kind", [".csv", ".tsv", ".xlsx"])
def test_an_export_is_text_to_a_spreadsheet_and_imports_unchanged(space, tmp_path, kind):
    for name in AWKWARD:
        space.add(name, "IsA", "coffee", 0.5)
    before, data = list(space.changes.triples()), space.export(kind)
    assert [head for head, *_ in before] == AWKWARD
    if kind == ".xlsx":
        column = openpyxl.load_workbook(io.BytesIO(data)).active["A"]
        assert {cell.data_type for cell in column} == {"s"}
    else:
        assert all(line[0] == "'" for line in data.decode("utf-8-sig").splitlines()[1:8])
    space.reset()
    load(space, tmp_path, data, f"again{kind}")
    assert list(space.changes.triples()) == before


def test_a_browsers_file_past_the_limits_is_refused(bot, tmp_path):
    browser = Editor(bot.graphs, f"{BROWSER}test")
    with pytest.raises(ValueError, match="2,001 triples, and the limit is 2,000"):
        load(browser, tmp_path, "a,IsA,b\n" * 2001)
    with pytest.raises(ValueError, match="limit of 2 MB"):
        load(browser, tmp_path, "a,IsA,b\n" * 300_000)


def test_the_operators_import_reaches_every_workspace_and_can_be_undone(segue, tmp_path):
    (path := tmp_path / "shop.csv").write_text(CLEAN)
    assert "Imported 2 triples" in segue("graph", "import", path, "--workspace", "ann").stdout
    assert segue("graph", "export", "--workspace", "ann").stdout == CLEAN
    assert segue("graph", "export").stdout == "head,relation,tail,weight\n"
    segue("graph", "import", path)
    assert (
        "sold with cake (imported)" in segue("route", "tea", "zorblat", "--workspace", "b").stdout
    )
    assert "Undid: Imported 2 triples from shop.csv" in segue("graph", "undo").stdout
    assert "Redid: Imported 2 triples from shop.csv" in segue("graph", "redo").stdout
    segue("graph", "undo")
    assert "imported" not in segue("route", "tea", "zorblat").stdout


def whole(space):
    graph = space.graph
    touched = ["dog", "pet", "cat", "park", "paris", *space.changes.names]
    return (
        graph.concepts,
        {graph.spelled(concept): graph.triples(concept) for concept in touched},
        space.steering.planner.anchors("espresso martini"),
    )


@pytest.mark.parametrize("kind", [".csv", ".tsv", ".xlsx"])
def test_an_export_rebuilds_the_same_graph(bot, space, tmp_path, kind):
    space.change(("dog", "IsA", "pet"), "dog", "IsA", "robot", 0.125)
    space.unlink("park", "dog")
    space.unlink("espresso martini", next(iter(bot.planner.anchors("espresso martini"))))
    for name in ("Zorb Cakes", "Zorb Cake", "zorblta", '""C++""', "#N/A"):
        space.add(name, "a b", "paris")
    space.change(("Zorb Cakes", "a b", "paris"), "Zorb Cakes", "sold in", "Paris")
    space.change(("zorblta", "a b", "paris"), "Zorblat", "IsA", "cat")
    before, data = whole(space), space.export(kind)
    assert not load(space, tmp_path, data, f"same{kind}").left_out
    assert whole(space) == before
    space.reset()
    assert not load(space, tmp_path, data, f"again{kind}").left_out
    assert whole(space) == before
    assert b"zorblta" not in space.export()


def test_removals_alone_are_exported_and_imported(space, tmp_path):
    space.remove("dog", "IsA", "pet")
    data = space.export()
    assert data == b"head,relation,tail,weight,action\ndog,IsA,pet,,remove\n"
    space.reset()
    result = str(load(space, tmp_path, data + b"dog,IsA,volcano,,Delete\n"))
    assert (
        "Removed 1 triple. Left out 1 removing a triple that is not in the graph: row 3" in result
    )
    assert ("dog", "IsA", "pet") not in space.triples("dog")
    with pytest.raises(
        ValueError, match=r"Row 3 .*must be add, remove, note, ask or avoid, not 'remvoe'"
    ):
        load(space, tmp_path, data + b"cat,IsA,pet,,remvoe\n")


def test_a_column_of_other_actions_is_passed_over(space, tmp_path):
    load(space, tmp_path, "head,relation,tail,Action\nZorblat,IsA,coffee,restock\n")
    assert space.triples("zorblat") == [("Zorblat", "IsA", "coffee")]


def test_the_export_of_a_full_workspace_with_removals_imports(space, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MAX_EDITS", 2)
    load(space, tmp_path, CLEAN)
    space.remove("dog", "IsA", "pet")
    data = space.export()
    space.reset()
    load(space, tmp_path, data)
    assert space.export() == data
