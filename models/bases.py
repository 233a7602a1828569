"""The pretrained language models that a writer's adapter can be trained on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Base:
    name: str
    """Also that of its shipped writer."""
    title: str
    repo: str
    start: int
    """The token that opens every dialogue."""
    rank: int
    """Of LoRA. Each gives an adapter of about 9 MB."""
    scale: int
    """LoRA's alpha over its rank. A low rank learns too slowly without it."""


GPT2 = Base("gpt2", "GPT-2", "openai-community/gpt2", start=50256, rank=32, scale=1)
SMOLLM = Base("smollm", "SmolLM2", "HuggingFaceTB/SmolLM2-360M-Instruct", start=1, rank=8, scale=4)
BASES = {base.name: base for base in (GPT2, SMOLLM)}
