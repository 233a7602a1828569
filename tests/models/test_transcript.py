import pytest

from models.transcript import Line, Transcript, read_transcripts

CHAT = Transcript("café", (Line("user", "hi\u2028🙂"), Line("bot", "Tea?", keyword="tea")), "route")


def test_a_transcript_reads_back_even_as_windows_saves_it(tmp_path):
    path = tmp_path / "chats.jsonl"
    path.write_text(f"{CHAT.to_json()}\n\n" * 2, encoding="utf-8-sig", newline="\r\n")
    assert read_transcripts(path) == [CHAT, CHAT]
    assert "source" not in CHAT.to_json()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "is not JSON"),
        ("[1]", "is no transcript"),
        ('{"turns": []}', "has no 'target'"),
        ('{"target": "a", "turns": [{"speaker": "me", "text": "x"}]}', "the speaker is 'me'"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    path = tmp_path / "chats.jsonl"
    path.write_text(f"{CHAT.to_json()}\n{line}\n", encoding="utf-8")
    with pytest.raises(ValueError, match=f"Line 2 of chats.jsonl.*{cause}"):
        read_transcripts(path)
