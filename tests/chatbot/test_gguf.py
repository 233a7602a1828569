import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import LlamaConfig, LlamaForCausalLM

from kg.hub import model_file
from models.writer.instructed import OPENING, in_turns
from models.writer.local import LocalModel, chat_tokens
from models.writer.loss import response_loss
from models.writer.prompt import Prompter
from models.writer.runtime.adapter import SMOLLM
from models.writer.runtime.torch_decoder import TorchDecoder

llama_cpp = pytest.importorskip("llama_cpp", reason="It needs the race extra.")
pytest.importorskip("gguf", reason="It needs the race extra.")

from chatbot.bench import gguf  # noqa: E402
from chatbot.bench.peer import LlamaCpp  # noqa: E402

CHAT = in_turns(["Crème brûlée, 12 of them!", "That sounds good.", "what is the capital of Peru?"])
CONFIG = {
    "vocab_size": 49152,
    "hidden_size": 128,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-5,
    "rope_theta": 130000,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "tie_word_embeddings": True,
    "initializer_range": 0.15,  # Large enough that attention, and so the rotation, matters.
}


@pytest.fixture(scope="module")
def prompter():
    return Prompter(str, SMOLLM)


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return LlamaForCausalLM(LlamaConfig(**CONFIG)).eval()


@pytest.fixture(scope="module")
def exact(network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    save_file(network.model.state_dict(prefix="model."), folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG))
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(model_file(SMOLLM.repo, name), folder)
    gguf.write(folder, folder / "exact.gguf", "F32")
    return folder / "exact.gguf"


@pytest.mark.parametrize(("kind", "most"), [("F32", 1e-4), ("Q8_0", 0.01), ("Q4_0", 0.4)])
def test_the_file_gives_the_sources_next_token_probabilities(
    network, exact, prompter, tmp_path, kind, most
):
    path, tokens = tmp_path / "small.gguf", chat_tokens(prompter, CHAT)
    if kind != "F32":
        gguf.quantise(exact, path, kind)
    peer = LlamaCpp(exact if kind == "F32" else path, prompter)
    found = torch.tensor(peer.logits(tokens, range(len(tokens) + 1))).log_softmax(-1)
    wanted = network(torch.tensor([[SMOLLM.start, *tokens]])).logits[0].log_softmax(-1)
    assert (wanted.exp() * (wanted - found)).sum(-1).mean() < most  # The KL divergence.


def test_the_files_own_template_and_tokenizer_give_our_prompt(exact, prompter):
    llama, chat = llama_cpp.Llama(str(exact), verbose=False), [*OPENING, *CHAT]
    template = llama.metadata["tokenizer.chat_template"]
    text = llama_cpp.llama_chat_format.Jinja2ChatFormatter(template, "", "")(messages=chat).prompt
    wanted = [SMOLLM.start, *chat_tokens(prompter, chat)]
    assert llama.tokenize(text.encode(), special=True) == wanted


def test_both_sides_of_the_race_write_and_score_alike_on_exact_weights(network, exact, prompter):
    peer, decoder = LlamaCpp(exact, prompter), TorchDecoder(network, SMOLLM)
    ours = LocalModel(decoder, prompter)
    for chat in (CHAT, CHAT[:1]):  # The second finds the opening in the cache.
        assert list(peer.write(chat)) == list(ours(chat, 0, np.random.default_rng(0)))
    chats = [[*OPENING, *CHAT[:2]]]
    assert peer.loss(chats) == pytest.approx(response_loss(decoder, prompter, chats), abs=0.01)
