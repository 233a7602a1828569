"""Divides a text file into dialogues: ParlAI's lines, lines with separators, or scripts."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from models.corpora.dialogue_files.grouping import episodes
from models.corpora.dialogue_files.records import (
    LABEL,
    PERSONA,
    SEPARATOR,
    Record,
    Said,
    fields,
    marked,
    parts_of,
    script,
)
from models.corpora.dialogue_files.tables import TITLE_ROWS, from_table, most

PARLAI_FIELD = re.compile(r"(?:^|\t) *(?:text|labels|eval_labels|episode_done):")
RULE = re.compile(r"\s*+(?:[-=*_#~\u2013\u2014] ?){3,}+\s*")
# "Dialogue 2", however it is adorned. Only the plainest words may have a title after them.
HEADING = re.compile(
    r"(?i)[\W_]*+(?:(?:dialog(?:ue)?|conversation)[ _#]*+\d++(?:[\W_]*+| ?[-:.(\u2013].*)"
    r"|(?:chat|session|episode|transcript|scene|example|sample)[ _#]*+\d++[\W_]*+)"
)


def from_text(text: str, path: Path) -> Sequence[object]:
    lines = [line.strip(" ") for line in text.split("\n") if line.strip()]
    if any("+++$+++" in line for line in lines[:TITLE_ROWS]):
        raise ValueError(
            f"{path.name} is one table of the Cornell movie corpus, and holds no whole dialogue. "
            "Use ConvoKit's utterances.jsonl."
        )
    if most(lines, PARLAI_FIELD) and any("\t" in line for line in lines):
        if odd := next((x for x in lines if "\t" in x and not re.match(r"\w+:", x)), None):
            raise ValueError(f"{path.name} has a line with no field's name: {odd[:40]!r}.")
        return list(episodes([_parlai_fields(x) for x in lines if PARLAI_FIELD.search(x)]))
    if most(lines, re.compile(r"^\d+ ")) and any("\t" in line for line in lines):
        return list(_numbered(lines))
    lines = [line for line in lines if not RULE.fullmatch(line)]
    if all(map(marked, lines)):
        return lines
    if most([line for line in lines if not _is_heading(line)], SEPARATOR):
        if any(len(parts_of(line)) > 1 for line in lines):
            return lines
        return [block.replace("\n", " ") for block in _blocks(text, path)]
    if most(lines, re.compile(r"\S\t+\S")) and not script(text):
        return from_table(path)
    return _blocks(text, path)


def _blocks(text: str, path: Path) -> list[str]:
    """Under headings, empty lines are only spacing. Elsewhere they divide, as rules do."""
    lines = text.strip().split("\n")
    is_script = bool(script("\n".join(line for line in lines if not _is_divider(line))))

    def talks(texts: Sequence[str]) -> int:
        return sum("\n" in x and (not is_script or bool(script(x))) for x in texts)

    found: list[list[str]] = [[]]
    for at, line in enumerate(lines):
        if _is_divider(line) and not (is_script and RULE.fullmatch(line) and _goes_on(lines, at)):
            found.append([])
        else:
            found[-1].append(line)
    sections = ["\n".join(section).strip() for section in found]
    is_divided = talks(sections) > 1
    if is_divided and not talks(sections[:1]) and any(map(_is_heading, lines)):
        return sections
    spaced = [_spaced(section) for section in sections]
    if is_divided and any(talks(blocks) > 1 for blocks in spaced):
        raise ValueError(
            f"{path.name} is divided both by empty lines and by lines such as "
            f"{next(filter(_is_divider, lines)).strip()[:40]!r}. "
            'Use one kind, or head every dialogue as "Dialogue 1".'
        )
    return [block for blocks in spaced for block in blocks]


def _spaced(text: str) -> list[str]:
    blocks = re.split(r"\n\s*\n", text)
    if len(blocks) > 1 and all("\n" not in block for block in blocks):  # Double-spaced.
        return re.split(r"\n(?:[ \t]*\n){2,}", text)
    return blocks


def _is_heading(line: str) -> bool:
    return bool(HEADING.fullmatch(line)) and not SEPARATOR.search(line)


def _is_divider(line: str) -> bool:
    return bool(RULE.fullmatch(line)) or _is_heading(line)


def _goes_on(lines: Sequence[str], at: int) -> bool:
    """Whether no one new speaks after a rule, which is then part of a reply."""
    following = (lines[n] for n in range(at + 1, len(lines)) if lines[n].strip())
    line = next(following, "")
    return not (LABEL.match(line) or _is_divider(line))


def _parlai_fields(line: str) -> Record:
    record = fields(dict(field.strip().partition(":")[::2] for field in line.split("\t")))
    return {
        name: (value.partition("|")[0] if name.endswith("labels") else value)
        .replace("\\n", "\n")
        .replace("\\t", " ")
        .replace("__PIPE__", "|")
        for name, value in record.items()
    }


def _numbered(lines: Sequence[str]) -> Iterator[list[Said]]:
    """PersonaChat's and bAbI's lines: a number from 1, a message, a reply, and then candidates."""
    episode: list[Said] = []
    for line in lines:
        number, _, rest = line.partition(" ")
        if number == "1" and episode:
            yield episode
            episode = []
        if number.isdigit():
            pair = zip(("user", "bot"), rest.split("\t"), strict=False)
            episode += [Said(who, text) for who, text in pair if not PERSONA.match(text)]
    yield episode
