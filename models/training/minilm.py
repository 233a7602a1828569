"""MiniLM with LoRA, in torch. What it learns is added to the encoder's ONNX file on loading."""

from collections.abc import Sequence
from typing import Any

from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from kg.hub import model_file, reading

REPO = "sentence-transformers/all-MiniLM-L6-v2"  # What the encoder's ONNX file was made from.
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
LAYERS = ["query", "key", "value", "dense"]
MAX_TOKENS = 64


class MiniLM(nn.Module):
    def __init__(self, rank: int) -> None:
        super().__init__()
        weights = [model_file(REPO, name) for name in FILES][-1]
        with reading(weights):
            self._tokenizer = AutoTokenizer.from_pretrained(
                weights.parent, split_special_tokens=True
            )
            bert = AutoModel.from_pretrained(weights.parent, add_pooling_layer=False)
        config = LoraConfig(r=rank, lora_alpha=rank, target_modules=LAYERS)
        self.bert = inject_adapter_in_model(config, bert)

    def tokens(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The padded ids, and their mask."""
        encoded = self._tokenizer(
            list(texts), padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        return encoded["input_ids"], encoded["attention_mask"]

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.bert(ids, mask).last_hidden_state  # (texts, tokens, WIDTH)

    def changes(self) -> dict[str, Tensor]:
        """Under the names that `Encoder.tuned` reads."""
        found: dict[str, Any] = {}
        for name, layer in self.bert.named_modules():
            if isinstance(layer, LoraLayer):
                found[f"{name}.down"] = layer.lora_A["default"].weight
                found[f"{name}.up"] = layer.lora_B["default"].weight
        return found
