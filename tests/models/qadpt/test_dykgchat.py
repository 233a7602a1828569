import pickle
import shutil

import pytest

from kg.hub import SetupError
from models.corpora import downloads
from models.qadpt.dykgchat import DyKgChat, read_lists


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    ("series", "entities", "relations", "sizes"),
    [("hgzhz", 174, 9, [14_366, 909, 1_889]), ("friends", 281, 7, [2_282, 300, 6_061])],
)
def test_the_sets_have_their_published_sizes(data, series, entities, relations, sizes):
    chat = DyKgChat(series)
    assert (chat.vocabulary.entities, len(chat.vocabulary.relations)) == (entities, relations)
    assert [len(chat.samples(split)) for split in ("train", "dev", "test")] == sizes
    assert {fact for sample in chat.samples("dev") for fact in sample.graph} <= set(chat.graph)
    assert {sample.graph for sample in chat.samples("dev", "whole")} == {chat.graph}


def test_a_pickle_runs_no_code(tmp_path):
    (path := tmp_path / "dev.info").write_bytes(pickle.dumps([Trap(tmp_path / "ran")]))
    with pytest.raises(ValueError, match=r"dev\.info is not a pickle of plain lists"):
        read_lists(path)
    assert not (tmp_path / "ran").exists()


def test_an_altered_or_missing_file_is_named(data, tmp_path, monkeypatch):
    folder = tmp_path / "dykgchat" / "friends"
    folder.mkdir(parents=True)
    for name in ("vocab", "triples.txt"):
        shutil.copyfile(data / "dykgchat" / "friends" / name, folder / name)
    monkeypatch.setenv("SEGUE_DATA", str(tmp_path))

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(downloads.pooch.Pooch, "fetch", offline)
    with pytest.raises(SetupError, match=r"friends.dev\.txt"):
        DyKgChat("friends").samples("dev")
    (folder / "dev.txt").write_text("Hi\nHello\n")
    with pytest.raises(SetupError, match=r"dev\.txt is not the published file"):
        DyKgChat("friends").samples("dev")
