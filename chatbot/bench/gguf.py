"""A SmolLM2 model as a GGUF file, which llama.cpp runs and `llama-server` serves."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Any

import gguf
from safetensors import safe_open

from kg.hub import SetupError, model_file

FILES = ("model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json")
ROTATED = {"q_proj": "num_attention_heads", "k_proj": "num_key_value_heads"}


def converted(repo: str, kind: str, cache: Path) -> Path:
    """The model's file at a quantisation such as "Q4_0", made once for each revision."""
    source, *_ = (model_file(repo, name).parent for name in FILES)
    path = cache / f"{repo.rpartition('/')[2]}-{source.name[:16]}-{kind}.gguf"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        # It takes its name last, so what a killed run left is never used.
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            exact, small = Path(folder, "exact.gguf"), Path(folder, "small.gguf")
            write(source, exact)
            quantise(exact, small, kind)
            small.replace(path)
    return path


def quantise(exact: Path, path: Path, kind: str) -> None:
    """By llama.cpp itself, as its Q4_0 keeps the output in Q6_K, which `gguf` cannot write."""
    import llama_cpp  # Writing a file needs no build of it.

    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)  # Or it prints every tensor.
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = gguf.LlamaFileType[f"MOSTLY_{kind}"]
    if llama_cpp.llama_model_quantize(bytes(exact), bytes(path), options):
        raise SetupError(f"llama.cpp could not write {path}: check that the disk has 6 GB free.")


def write(source: Path, path: Path, kind: str = "BF16") -> None:
    """`source` holds FILES. BF16 is what SmolLM2 is published in, so it loses nothing."""
    config, tokenizer, template = (json.loads((source / name).read_bytes()) for name in FILES[1:])
    writer = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    _describe(writer, config)
    _add_tokenizer(writer, tokenizer, config)
    writer.add_chat_template(template["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(source / FILES[0], "pt") as weights:
        for name in weights.keys():  # noqa: SIM118, as it is not iterable.
            tensor = weights.get_tensor(name).float().numpy()
            if heads := ROTATED.get(name.split(".")[-2]):
                # transformers rotates a head's two halves together, and llama.cpp its neighbours.
                halves = tensor.reshape(config[heads], 2, -1, tensor.shape[1])
                tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
            stored = gguf.GGMLQuantizationType[kind if tensor.ndim > 1 else "F32"]
            own = names.get_name(name, try_suffixes=(".weight",)) or name
            writer.add_tensor(own, gguf.quantize(tensor, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]
) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")  # How text is split before it is merged.
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)  # The chat template opens with it.
