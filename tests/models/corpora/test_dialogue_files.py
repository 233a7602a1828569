import json

import pytest

from models.corpora.dialogue_files import read_dialogue_file
from models.transcript import Line, Transcript

TENT = ["I bought a tent", "Where will you camp?", "By a lake, I think", "Bring a blanket."]
BIKE = ["My bike has a flat", "Do you have a pump?"]
BOTH = [TENT, BIKE]


def lines(values):
    return "\n".join(x if isinstance(x, str) else json.dumps(x) for x in values) + "\n"


def turns(texts, who, what, names):
    return [{who: names[at % 2], what: text} for at, text in enumerate(texts)]


def script(texts, names, gap="\n"):
    return gap.join(f"{names[at % 2]}: {text}" for at, text in enumerate(texts))


def exchanges(texts):
    return list(zip(texts[::2], texts[1::2], strict=True))


def rows(layout):
    return [
        layout.format(id=id, at=at, who=("user", "bot")[at % 2], text=text)
        for id, texts in enumerate(BOTH)
        for at, text in enumerate(texts)
    ]


def read(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode())
    return read_dialogue_file(path)


def openai(texts):
    return turns(texts, "role", "content", ("user", "assistant"))


AI = ("human", "ai")
PROMPT = {"role": "system", "content": "Be brief."}
TOOLS = [{"role": "assistant", "content": None, "tool_calls": []}, {"role": "tool", "content": "7"}]
LAYOUTS = {
    "tgconv.jsonl": lines({"session": d} for d in BOTH),
    "lists.json": "\ufeff" + json.dumps(BOTH, indent=2),
    "texts.json": json.dumps([{"turns": [{"text": t} for t in d]} for d in BOTH]),
    "openai.jsonl": lines({"messages": [PROMPT, *openai(d)]} for d in BOTH),
    "json-as.txt": lines({"messages": [PROMPT, *openai(d)]} for d in BOTH),
    "tools.jsonl": lines({"messages": [openai(d)[0], *TOOLS, *openai(d)[1:]]} for d in BOTH),
    "parts.jsonl": lines(
        {"system": "Be brief.", "messages": openai([[{"type": "text", "text": t}] for t in d])}
        for d in BOTH
    ),
    "sharegpt.json": json.dumps(
        [{"id": "a", "conversations": turns(d, "from", "value", ("human", "gpt"))} for d in BOTH]
    ),
    "wrapped.json": json.dumps({"version": 1, "data": [{"dialog": d} for d in BOTH]}),
    "wrapped-logs.json": json.dumps({"conversations": [{"messages": openai(d)} for d in BOTH]}),
    "topical-chat.json": json.dumps(
        {d[0]: {"content": turns(d, "agent", "message", ("agent_1", "agent_2"))} for d in BOTH}
    ),
    "sgd.json": json.dumps(
        [{"turns": turns(d, "speaker", "utterance", ("USER", "SYSTEM"))} for d in BOTH]
    ),
    "personachat.json": json.dumps(
        {
            "train": [
                {"utterances": [{"history": d[:-1], "candidates": ["no", d[-1]]}]} for d in BOTH
            ]
        }
    ),
    "parlai-log.jsonl": lines(
        {"dialog": [turns(x, "id", "text", ("human", "model")) for x in exchanges(d)]} for d in BOTH
    ),
    "hh.jsonl": lines({"chosen": "\n\n" + script(d, ("Human", "Assistant"), "\n\n")} for d in BOTH),
    "dialogsum.jsonl": lines({"dialogue": script(d, ("#Person1#", "#Person2#"))} for d in BOTH),
    "convokit.jsonl": lines(
        rows('{{"id": "{id}{at}", "conversation_id": {id}, "speaker": "{who}", "text": "{text}"}}')
    ),
    "blocks.txt": "\r\n\r\n".join("\r\n".join(d) for d in BOTH),
    "double-spaced.txt": "\n\n\n\n".join("\n\n".join(d) for d in BOTH),
    "names.txt": "\n\n".join(script(d, ("Ann", "Dr Lee")) for d in BOTH),
    "bold.txt": "\n\n".join(script(d, ("**User", "**Bot"), "\n[Later]\n") for d in BOTH).replace(
        ":", ":**"
    ),
    "counts.jsonl": lines({"dialog": d, "turns": len(d) / 2} for d in BOTH),
    "gaps.csv": lines(["id,dialogue", "1,", *(f'2,"{script(d, "AB")}"' for d in BOTH)]),
    "dailydialog.txt": lines(" __eou__ ".join([*d, ""]) for d in BOTH),
    "tabs.txt": lines("\t".join(d) for d in BOTH),
    "parlai.txt": lines(
        f"text:your persona: I hum.\\n{a}\tlabels:{b}|Or this."
        + "\tepisode_done:True" * (b == d[-1])
        for d in BOTH
        for a, b in exchanges(d)
    ),
    "convai2.txt": lines(
        f"{number} {line}"
        for d in BOTH
        for number, line in enumerate(
            ["your persona: I hum.", *(f"{a}\t{b}\t\tno|{b}" for a, b in exchanges(d))], 1
        )
    ),
    "ids.tsv": lines(["id\tturns", *("\t".join(["7", *d]) for d in BOTH)]),
    "bare-ids.tsv": lines("\t".join([str(id), *d]) for id, d in enumerate(BOTH)),
    "float-ids.tsv": lines("\t".join([f"{id}.0", *d]) for id, d in enumerate(BOTH)),
    "named-ids.tsv": lines(["No\tTalk", *("\t".join([f"d{len(d)}", *d]) for d in BOTH)]),
    "wrapped.txt": "\n\n".join(script(d, ("Ann", "Bo")) for d in BOTH).replace(", I", ",\nI"),
    "wide.tsv": lines(
        ["id\tturn 1\tturn 2\tturn 3\tturn 4", *("\t".join(["x", *d]) for d in BOTH)]
    ),
    "scripts.csv": lines('x,"User 1: ' + "\nUser 2: ".join(d) + '"' for d in BOTH[1:]),
    "long.csv": lines(["Our chats", "Dialogue ID,Speaker,Text", *rows('{id},{who},"{text}"')]),
    "long-bare.csv": lines(rows('{id},{who},"{text}"')),
    "counted.csv": lines(["turn,speaker,text", *rows('{at},{who},"{text}"')]),
    "empathetic.csv": lines(
        [
            "conv_id,utterance_idx,context,prompt,speaker_idx,utterance",
            *rows("hit:{id}|{at}|proud|A day out|{who}|{text}"),
        ]
    )
    .replace(", I", "_comma_ I")
    .replace("|", ","),
    "ruled.txt": "Chats\n=====\n" + "\n---\n".join(script(d, ("User", "Bot")) for d in BOTH),
    "ruled-plain.txt": "\n\n* * *\n\n".join("\n\n".join(d) for d in BOTH),
    "headed.txt": lines(f"Dialogue {len(d)}\n{script(d, ('Ann', 'Bo'))}" for d in BOTH),
    "headed-spaced.txt": lines(
        f"## Conversation {len(d)}: outdoors\n"
        + "\n\n".join(script(pair, ("User", "Bot")) for pair in exchanges(d))
        for d in BOTH
    ),
    "participants.csv": lines(["participant_id,role,content", *rows('P{id},{who},"{text}"')]),
    "interleaved.csv": lines(["at,runId,role,content", *sorted(rows('{at},{id},{who},"{text}"'))]),
    "newest-first.jsonl": lines(
        {"id": f"{n}.{at}", "conversation_id": n, "text": d[at], "reply-to": f"{n}.{at - 1}"}
        for n, d in enumerate(BOTH)
        for at in reversed(range(len(d)))
    ),
    "described.json": json.dumps({"systems": ["a", "b"], "data": [{"dialog": d} for d in BOTH]}),
    "splits.json": json.dumps({"train": [TENT], "dev_set": [BIKE]}),
    "columns.json": json.dumps({"conv_id": [1, 1, 1, 1, 2, 2], "text": TENT + BIKE}),
    "pandas.tsv": lines(["0\t1\t2\t3", *("\t".join(d) for d in BOTH)]),
    "langchain.jsonl": lines(
        {"messages": [{"type": "system", "content": "Be brief"}, *turns(d, "type", "content", AI)]}
        for d in BOTH
    ),
    "langchain-stored.json": json.dumps(
        [turns([{"content": text} for text in d], "type", "data", AI) for d in BOTH]
    ),
    "preferred.jsonl": lines(
        {"prompt": openai(d)[:-1], "chosen": openai(d)[-1:], "rejected": []} for d in BOTH
    ),
    "preferred-whole.jsonl": lines({"prompt": d[0], "chosen": openai(d)} for d in BOTH),
    "preferred-text.jsonl": lines(
        {"prompt": script([*d[:-1], ""], ("Human", "Assistant")), "chosen": d[-1], "rejected": "No"}
        for d in BOTH
    ),
    "candidates.csv": lines(
        [
            "conv_id,utterance_idx,speaker_idx,utterance,selfeval,tags",
            *rows('hit:{id},{at},{who},"{text}",5|5,,one|two'),
        ]
    ),
    **{
        f"{sides}.csv": lines(
            [
                f"session_id,{sides}",
                *(f'{n},"{a}","{b}"' for n, d in enumerate(BOTH) for a, b in exchanges(d)),
            ]
        )
        for sides in (
            "user_input,response",
            "user_message,bot_response",
            "User,Chatbot",
            "user,system",
        )
    },
    **{
        f"stamped-{n}.txt": "\n\n".join(script(d, (f"{at} Ann", f"{at} Bo")) for d in BOTH)
        for n, at in enumerate(("[14:05]", "12/03/2024, 2:05 PM -", "2024-03-12T14:05:09Z"))
    },
    "stamped.json": json.dumps([[f"[14:05] {text}" for text in d] for d in BOTH]),
    **{
        f"{name}.{kind}": lines(
            text if kind == "txt" else {"text": text}
            for text in (start + "".join(form.format(*x) for x in exchanges(d)) for d in BOTH)
        )
        for kind in ("jsonl", "txt")
        for name, start, form in (
            ("hashes", "Be brief. ", "### Human: {}### Assistant: {}"),
            ("inst", "<<SYS>>Be brief.<</SYS>>", "<s>[INST] {} [/INST] {} </s>"),
            ("chatml", "", "<|im_start|>user {}<|im_end|><|im_start|>assistant {}<|im_end|>"),
        )
    },
    "moods.csv": lines(["chat,mood,role,text", *rows('{id},{who}{at},{who},"{text}"')]),
    "timed.csv": lines(
        ["chat,sent_at,role,text"]
        + [
            f'{n},14:0{at // 2},{AI[at % 2]},"{text}"'
            for n, d in enumerate(BOTH)
            for at, text in enumerate(d)
        ]
    ),
    "numpy.csv": lines(["dialog,act", *(f'"{d}",[1 2]'.replace("', '", "' '") for d in BOTH)]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_dialogues_are_read_in_the_layouts_that_they_come_in(tmp_path, name):
    wanted = BOTH[1:] if name == "scripts.csv" else BOTH
    assert read(tmp_path, name, LAYOUTS[name]) == [
        Transcript("", tuple(map(Line, ["user", "bot"] * 2, texts))) for texts in wanted
    ]


def test_a_transcript_keeps_its_target_system_speakers_and_keywords(tmp_path):
    said = (Line("context", "Hi"), Line("bot", "Ann: tea?", "cup", "tea"), Line("bot", "Or cake?"))
    ours = Transcript("tea", said, "mine")
    assert read(tmp_path, "a.jsonl", ours.to_json()) == [ours]


def test_rows_are_put_in_order_under_their_own_dialogue_and_system(tmp_path):
    table = "system,dialogue,turn,speaker,text,target\n" + lines(
        ["a,1,2,bot,Tea?,tea", "b,1,1,bot,Cake?,cake", "a,1,1,user,Hi,tea", "b,1,2,user,No,cake"]
    )
    assert read(tmp_path, "a.csv", table) == [
        Transcript("tea", (Line("user", "Hi"), Line("bot", "Tea?")), "a"),
        Transcript("cake", (Line("bot", "Cake?"), Line("user", "No")), "b"),
    ]


def test_a_reply_follows_its_context(tmp_path):
    record = {"DialogModel": "seq2seq", "Context": "Hi|||Hello", "Response": "Tea?"}
    said = (Line("context", "Hi"), Line("context", "Hello"), Line("bot", "Tea?"))
    assert read(tmp_path, "a.json", json.dumps([record])) == [Transcript("", said, "seq2seq")]


def heard(found):
    return [(one.system, *(line.text for line in one.turns)) for one in found]


REPLIES = {"ours": "Tea?", "base": "Cake?"}


def replies(header, *layouts):
    return lines([header, *(x.format(*pair) for pair in REPLIES.items() for x in layouts)])


ARENA = {"model_a": "ours", "model_b": "base", "winner": "model_a", "turn": 1} | {
    "conversation_a": openai(["Hi", "Tea?"]),
    "conversation_b": openai(["Hi", "Cake?"]),
}
SYSTEMS = {
    "model.csv": replies("model,dialogue_id,turn,speaker,text", "{},1,1,user,Hi", "{},1,2,bot,{}"),
    "no-ids.csv": replies("bot,speaker,text", "{},user,Hi", "{},bot,{}"),
    "bots-rows.csv": replies("conv_id,model_name,role,text", "{}1,,user,Hi", "{0}1,{0},bot,{1}"),
    "first-rows.csv": replies("conv_id,system,role,text", "1,{},user,Hi", ",,bot,{1}"),
    "cell.csv": replies("system,conversation", '{},"User: Hi\nBot: {}"'),
    "wide.csv": replies("system,turn1,turn2", "{},Hi,{}"),
    "contexts.csv": replies("dialogue_id,model,context,response", "1,{},Hi,{}"),
    "logs.jsonl": lines({"system": s, "messages": openai(["Hi", x])} for s, x in REPLIES.items()),
    "prompted.jsonl": lines(
        {"system": "You are terse", "model": s, "instruction": "Hi", "output": x}
        for s, x in REPLIES.items()
    ),
    "arena.jsonl": lines([ARENA]),
    "arena.json": json.dumps([ARENA]),
    "keys.json": json.dumps({s: [["Hi", x]] for s, x in REPLIES.items()}),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_two_systems_are_never_taken_for_one(tmp_path, name):
    found = read(tmp_path, name, SYSTEMS[name])
    assert heard(found) == [("ours", "Hi", "Tea?"), ("base", "Hi", "Cake?")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "dialogue_id,context,response\n1,Hi,Tea?\n1,Hi,Cake?"),
        ("a.csv", "User,Chatbot\nHi,Tea?\nHi,Cake?"),
        ("a.csv", "prompt_id,prompt,response\n1,Hi,Tea?\n1,Hi,Cake?"),
        ("a.csv", "prompt,chosen,rejected\nHi,Tea?,No\nHi,Cake?,No"),
        ("a.csv", "message_id,parent_id,text\n1,,Hi\n2,1,Tea?\n3,1,Cake?"),
    ],
)
def test_each_reply_to_one_message_makes_a_dialogue_with_it(tmp_path, name, text):
    assert heard(read(tmp_path, name, text)) == [(None, "Hi", "Tea?"), (None, "Hi", "Cake?")]


def test_the_history_that_each_exchange_repeats_is_read_once(tmp_path):
    text = "chat_id,history,query,reply\n1,Hello,Hi,Tea?\n1,Hello|||Hi|||Tea?,Yes,Milk?"
    assert heard(read(tmp_path, "a.csv", text)) == [(None, "Hello", "Hi", "Tea?", "Yes", "Milk?")]


def test_labels_and_rules_inside_a_reply_are_part_of_it(tmp_path):
    text = "Human: Quiz me\nAssistant: Pick\nA: tea\nB: cake\n---\nWell?\nHuman: tea"
    assert heard(read(tmp_path, "a.txt", text)) == [
        (None, "Quiz me", "Pick A: tea B: cake Well?", "tea")
    ]


@pytest.mark.parametrize(
    ("roles", "opening", "speakers"),
    [
        ("system user system", "Welcome!", "bot user bot"),
        ("system user system", "You are a waiter.", "user bot"),
        ("system user user", "Be brief.", "user user"),
        ("system user system assistant", "Be brief.", "user bot"),
    ],
)
def test_a_system_that_answers_the_user_keeps_its_opening_line(tmp_path, roles, opening, speakers):
    said = [{"role": x, "text": "Hm" if at else opening} for at, x in enumerate(roles.split())]
    (found,) = read(tmp_path, "a.json", json.dumps({"turns": said}))
    assert [line.speaker for line in found.turns] == speakers.split()
    assert (found.turns[0].text == opening) == (opening == "Welcome!")


@pytest.mark.parametrize(
    "texts",
    [
        ["14:05 suits me", "14:30 is better"],
        ["When?", "10:00 - after breakfast"],
        ["What is [INST] for?", "It pairs with [/INST] in a prompt"],
    ],
)
def test_times_and_marks_that_are_spoken_stay(tmp_path, texts):
    assert heard(read(tmp_path, "a.txt", lines(texts))) == [(None, *texts)]


def test_a_stamped_line_that_ends_in_brackets_is_no_stage_direction(tmp_path):
    text = "[14:05] Ann: Hi [waves]\n[Later]\n[14:06] Bo: Tea?"
    assert heard(read(tmp_path, "a.txt", text)) == [(None, "Hi [waves]", "Tea?")]


APART = {"context": "convai2", "free_messages": TENT[::2], "guided_messages": TENT[1::2]}


def test_a_colon_in_plain_talk_names_no_speaker(tmp_path):
    texts = ["One thing: it rained", "Oh no", "User error, I suppose"]
    (found,) = read(tmp_path, "a.txt", lines(texts))
    assert [line.text for line in found.turns] == texts


def test_feds_file_gives_each_dialogue_once_with_its_system(data):
    found = read_dialogue_file(data / "ratings" / "fed_data.json")
    assert (len(found), sum(len(one.turns) for one in found)) == (125, 1715)
    assert {one.system for one in found} == {"Meena", "Mitsuku", "Human"}
    assert found[0].turns[:2] == (Line("user", "Hi!"), Line("bot", "Hi! What's up?"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", "", "holds no dialogue"),
        ("a.txt", "", "holds no dialogue"),
        ("a.csv", "", "holds no dialogue"),
        ("a.jsonl", '["a", "b"]\n{"x": 1}', "Dialogue 2"),
        ("a.jsonl", '["a"]\n{', "Line 2"),
        ("a.json", '{"turns": ["a", 7]}', "utterance 2 is not text"),
        ("a.json", '{"turns": [{"words": "a"}]}', "utterance 1 has no field"),
        ("a.json", '{"target": 7, "turns": ["a", "b"]}', "the target must be"),
        ("a.json", '{"turns": [{"history": 1, "candidates": 2}]}', "Dialogue 1"),
        ("a.json", json.dumps([*openai(BIKE), {"role": "usre", "content": "x"}]), "'usre'"),
        ("a.csv", "conv_id,who,said\nc1,Ann,Is it far?\nc1,Bo,No.", "what the columns"),
        ("a.csv", "1,1,Ann,Is it far?\n1,2,Bo,No.", "what the columns"),
        ("a.csv", "Speaker,Said\nAnn,Is it far?\nBo,No.", "what the columns"),
        ("a.csv", "dialogue,speaker,text\n1,Ann,Well, no", "more cells than its header"),
        ("a.csv", "dialogue,text,mood\n1,Well, no,glad", "more cells than its header"),
        ("a.csv", "session_id,typed,response\n1,Hi,Tea?\n1,Yes,Milk?", "typed.* replied to"),
        ("a.csv", lines(["scenario,role,text", *rows('{id},{who},"{text}"')]), "scenario may tell"),
        ("a.csv", "person_id,text\n1,Hi\n2,Tea?\n1,Yes\n2,Milk?", "person_id may tell"),
        ("a.csv", lines(["arm,chat,turn,text", *rows('{id},1,{at},"{text}"')]), "turn 0 twice"),
        ("a.csv", lines(["folder,chat,from,text", *rows('{id},1,{who},"{text}"')]), "in folder"),
        ("a.csv", "run_id,prompt,response\n1,Hi,Tea?\n1,Yes,Milk?\n2,Oh,So?", "share one run_id"),
        ("a.csv", "Opener,First reply,Follow-up\nHi there,Tea?,Yes", "what the columns"),
        ("a.jsonl", lines([APART]), "free_messages and guided_messages"),
        ("a.jsonl", lines([APART, APART]), "free_messages and guided_messages"),
        ("a.csv", "chat,model,role,text\n1,me,user,Hi\n1,b,bot,Tea?", "both 'me' and 'b'"),
        ("a.csv", "id,reply_to,text\n1,2,Hi\n2,1,Tea?\n3,2,Yes", "in a ring"),
        ("a.txt", "A: Hi\nB: Oh\n\nA: So\nB: No\n---\nA: Hi\nB: Yo", "both by empty lines"),
        ("a.csv", "dialog,act\n\"['Hi there', 'Oh\",1", "cut short"),
        ("a.txt", "text:Hi\tlabels:Oh\nSo\tlabels:Yes", "no field's name"),
        ("a.txt", "L1 +++$+++ u0 +++$+++ No!\nL2 +++$+++ u2 +++$+++ Yes!", "Cornell"),
    ],
)
def test_a_file_that_fits_no_layout_is_explained(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, name, text)
