"""A folder from 0.2.0's `segue train writer`: peft's two files and a calibration, and no more."""

import pytest
import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file

from chatbot import Bot
from kg.words import mentions
from models.training.dialogues import bridges
from models.training.writer import example_of
from models.writer.loss import mean_loss
from models.writer.prompt import Prompter
from models.writer.runtime.adapter import GPT2, SMOLLM
from models.writer.runtime.torch_decoder import TorchDecoder, calibrate, load_base

LLAMA = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
OLD = {
    "openai-community/gpt2": (GPT2, ["c_attn", "c_proj", "c_fc"]),
    "HuggingFaceTB/SmolLM2-360M-Instruct": (SMOLLM, LLAMA),
}


@pytest.mark.parametrize("repo", OLD)
def test_it_loads_with_its_weights_and_writes_the_whole_reply(graph, tmp_path, monkeypatch, repo):
    (base, layers), folder = OLD[repo], tmp_path / "writer"
    prompter, dialogues = Prompter(graph.kind, base), bridges()[1][:4]
    torch.manual_seed(0)
    config = LoraConfig(r=2, lora_alpha=8, target_modules=layers, fan_in_fan_out=base == GPT2)
    lora = get_peft_model(model := load_base(base), config)
    samples = [example_of(dialogue.turns, prompter).ids for dialogue in dialogues]
    untrained = mean_loss(TorchDecoder(model, base), prompter, dialogues[:1])
    optimizer = torch.optim.Adam([p for p in lora.parameters() if p.requires_grad], 2e-3)
    for _ in range(3):  # Enough to gain far more than quantising loses.
        optimizer.zero_grad()
        lora(ids := torch.tensor(samples[:1]), labels=ids).loss.backward()
        optimizer.step()
    config.base_model_name_or_path = repo
    config.save_pretrained(str(folder))
    weights = {name: value.half() for name, value in get_peft_model_state_dict(lora).items()}
    save_file(weights, folder / "adapter_model.safetensors")
    calibrate(model := lora.merge_and_unload().eval(), samples, folder)
    trained = mean_loss(TorchDecoder(model, base), prompter, dialogues[:1])

    monkeypatch.setenv("SEGUE_CACHE", str(tmp_path / "cache"))
    bot = Bot.load(writer=folder)
    own, written = bot.systems.writer.model, []
    loaded = mean_loss(own.sampler.decoder, own.prompter, dialogues[:1])
    assert abs(loaded - trained) < (untrained - trained) / 3

    write = own.write
    monkeypatch.setattr(own, "write", lambda *given: written.append(write(*given)) or written[-1])
    turn = bot.start("piano", seed=0).say("I love my piano")
    assert [turn.reply.lower()] == [text.lower() for text in written]
    assert mentions(turn.reply, "piano")
