"""Calibrates the instructed model for quantising. It is never trained, so this is all it needs."""

import json
import random
from pathlib import Path

from kg.graph import Graph
from models.training.drills import prompted_chats
from models.writer.local import chat_tokens
from models.writer.prompt import Prompter
from models.writer.runtime.adapter import CONFIG, LARGE, Base
from models.writer.runtime.torch_decoder import calibrate, load_base

CHATS = 5  # About 3,500 tokens, which settle each channel's mean and spread.


def calibrate_responder(out: Path, base: Base = LARGE, count: int = CHATS) -> None:
    """Write to `out` the two files that `models/weights/smollm` holds."""
    out.mkdir(parents=True, exist_ok=True)
    model = load_base(base).eval()
    prompter = Prompter(Graph.load().kind, base)
    chats = prompted_chats(count, random.Random(0))
    calibrate(model, [[base.start, *chat_tokens(prompter, chat)] for chat in chats], out)
    (out / CONFIG).write_text(json.dumps({"base_model_name_or_path": base.repo}), "utf-8")
