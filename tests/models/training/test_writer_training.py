import json

import pytest
import torch
from accelerate import Accelerator
from transformers import GPT2Config, GPT2LMHeadModel

from kg.offensive import is_offensive
from kg.words import mentions
from models.corpora.public import chit_chat, tgconv_rows
from models.training import dialogues
from models.training.loop import Schedule, fit
from models.training.writer import LineLoss, Settings, add_lora, collate, example_of, train_writer
from models.transcript import Line
from models.writer.loss import mean_loss
from models.writer.runtime import adapter
from models.writer.runtime.onnx_decoder import OnnxDecoder
from models.writer.runtime.torch_decoder import TorchDecoder, load_base

LINES = [Line("user", "my dog"), Line("bot", "Do you like the park?", "dog", "park")]


class Stopped(Exception):
    pass


def train_tiny(example, folder, stop_after=None):
    torch.manual_seed(0)
    sizes = {"n_layer": 1, "n_head": 2, "n_embd": 32, "initializer_range": 0.2}
    config = GPT2Config(**sizes, attn_pdrop=0, embd_pdrop=0, resid_pdrop=0)
    add_lora(model := GPT2LMHeadModel(config), 4)
    objective = LineLoss(model, sorted(set(example.ids)))
    steps = []

    def count(*_):
        if len(steps) == stop_after:
            raise Stopped
        steps.append(None)

    objective.register_forward_pre_hook(count)
    schedule = Schedule(0.02, checkpoint_every=10)
    return fit(Accelerator(), objective, [[example]] * 40, collate, schedule, folder), len(steps)


def test_the_loss_falls_and_a_stopped_run_resumes_to_the_same_end(bot, tmp_path):
    example = example_of(LINES, bot.systems.writer.model.prompter)
    losses, _ = train_tiny(example, tmp_path / "whole")
    assert losses[-1] < losses[0] / 5
    with pytest.raises(Stopped):
        train_tiny(example, tmp_path / "stopped", stop_after=25)
    resumed, steps = train_tiny(example, tmp_path / "stopped")
    assert steps == 20
    assert resumed == pytest.approx(losses, abs=1e-5)


def test_the_loss_is_on_the_reply_and_not_on_its_prompt(bot):
    example = example_of(LINES, bot.systems.writer.model.prompter)
    learned = [token for token, weight in zip(example.ids, example.weights, strict=True) if weight]
    assert bot.systems.writer.model.prompter.decode(learned) == LINES[1].text


def test_training_gpt2_gives_an_adapter_that_converts_and_has_learned(bot, tmp_path):
    sample = dialogues.bridges()[0][-4:]
    (path := tmp_path / "few.jsonl").write_text("".join(t.to_json() + "\n" for t in sample))
    (tmp_path / "out").mkdir()
    (guided := tmp_path / "out" / adapter.GUIDED).touch()  # Left by training on the examples.
    train_writer(Settings(epochs=2, chit_chat=0, batch_size=2), tmp_path / "out", path)
    assert not guided.exists()
    config = json.loads((tmp_path / "out" / adapter.CONFIG).read_text())
    assert config["base_model_name_or_path"] == "openai-community/gpt2"
    trained = OnnxDecoder(adapter.find_adapter(tmp_path / "out"), tmp_path / "cache")
    before, after = (
        mean_loss(decoder, bot.systems.writer.model.prompter, sample)
        for decoder in (TorchDecoder(load_base()), trained)
    )
    assert after < before - 0.3


def test_without_transcripts_it_learns_to_follow_the_examples(tmp_path):
    train_writer(Settings(limit=1), tmp_path)
    assert (adapter.find_adapter(tmp_path) / adapter.GUIDED).exists()


def test_the_bridges_are_many_labelled_and_hold_their_keywords():
    training, validation = dialogues.bridges()
    assert not set(training) & set(validation)
    assert all(transcript.system.startswith("model-written") for transcript in training)
    replies = [line for t in training for line in t.turns if line.speaker == "bot"]
    assert len({line.text for line in replies}) >= 4000
    assert all(mentions(line.text, line.keyword) for line in replies if line.keyword)
    assert not [line.text for line in replies[::10] if is_offensive(line.text)]


def test_of_chit_chat_only_a_hosts_questions_are_kept(graph):
    talks = [
        ["hi", "i have a dog .", "that is nice . do you take him to the park ?"],
        ["hi", "i have a dog .", "i take my dog to the park , do you do that ?"],
    ]
    (kept,) = dialogues.host_turns(talks, graph)
    assert kept.turns[-1] == Line(
        "bot", "That is nice. Do you take him to the park?", "dog", "park"
    )


def test_validation_rows_are_not_trained_on(data):
    rows, trained = tgconv_rows("validation"), "\n".join(map("\n".join, chit_chat()))
    assert 150 < len(rows) < 250
    assert not [row for row in rows if "\n".join(row.dialogue) in trained]
