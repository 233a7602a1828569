import pytest

from chatbot.evaluation.work import Work


def stopping_at(last, made):
    def make(at):
        if at == last:
            raise KeyboardInterrupt
        made.append(at)
        return {"at": at, "text": "two\nlines\u2028é"}

    return make


def test_a_stopped_run_goes_on_where_it_was(tmp_path):
    made = []
    with pytest.raises(KeyboardInterrupt):
        Work(tmp_path, 0).each("rows", 5, stopping_at(3, made))
    rows = Work(tmp_path, 0).each("rows", 5, stopping_at(None, made))
    assert made == [row["at"] for row in rows] == [0, 1, 2, 3, 4]
    assert Work(tmp_path, 0).each("rows", 2, stopping_at(0, made)) == rows[:2]
    assert Work(tmp_path, 0).each("rows", 5, stopping_at(0, made)) == rows


def test_a_line_that_was_cut_off_is_made_again(tmp_path):
    work = Work(tmp_path)
    (path := work.folder / "rows.jsonl").write_text('"kept"\n"to')
    assert work.each("rows", 3, str) == ["kept", "1", "2"]
    assert path.read_text() == '"kept"\n"1"\n"2"\n'


def test_a_piece_that_gives_nothing_is_still_done_once(tmp_path):
    calls = []
    for _ in range(2):
        Work(tmp_path).once("training", lambda: calls.append("trained"))
    assert calls == ["trained"]


def test_other_options_or_weights_never_get_old_results(tmp_path):
    (weights := tmp_path / "weights").mkdir()
    (weights / "policy.safetensors").write_bytes(b"first")

    def result(seed, value):
        return Work(tmp_path / "runs", seed, weights).once("figure", lambda: value)

    assert [result(0, "a"), result(0, "b"), result(1, "c")] == ["a", "a", "c"]
    (weights / "policy.safetensors").write_bytes(b"other")
    assert result(0, "d") == "d"
    (weights / ".DS_Store").write_bytes(b"a file browser's")
    assert result(0, "e") == "d"
    (weights / "policy.safetensors").rename(weights / "policy.safetensors.off")
    assert result(0, "f") == "f"
