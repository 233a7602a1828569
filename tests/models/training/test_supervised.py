import os
import random
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from accelerate import Accelerator

from models.classifier import Classifier
from models.corpora import labels
from models.corpora.classifier_lines import LABELS
from models.corpora.target_oriented import select
from models.discriminator import Discriminator
from models.training import classifier, discriminator, keyword
from models.training.exchanges import from_samples
from models.training.loop import Schedule, fit
from models.weights import CLASSIFIER, SUPERVISED

DIALOGUES = [
    ["i have a garden", "any flowers?", "a rose or two", "mind the thorns"],
    ["i have a dog", "my car is old", "chess is fun", "so is soup"],
]


def test_the_keyword_model_learns_its_examples(bot, data, tmp_path):
    sets = keyword.example_sets(bot.steering, "training", 12)
    assert all(sets.values())
    settings = keyword.Settings(epochs=35)
    model = keyword.fit_keyword(Accelerator(), bot.graph, sets.values(), settings, tmp_path)
    for _, result in keyword.check(model, sets):
        ours, cheapest = map(float, re.findall(r"([\d.]+)%", result))
        assert cheapest < ours > 70


def test_the_discriminator_learns_from_every_kind_of_negative(bot, tmp_path):
    examples = list(from_samples(select(DIALOGUES * 8, bot.graph), bot.graph, random.Random(0)))
    for kind in ("sampler", "another context", "swapped keyword", "parroted line"):
        marks = [example.answer for example in examples if example.kind == kind]
        assert 0 < sum(marks) == len(marks) / 2
    reader = discriminator.Reader(bot.encoder)
    reader.read(example.lines for example in examples)
    model = discriminator.AnswerLoss(Discriminator())
    losses = fit(Accelerator(), model, [examples] * 30, reader.collate, Schedule(2e-3), tmp_path)
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize(
    ("read", "opener"),
    [(labels.choices, lambda c: (c.lines, c.target)), (labels.pools, lambda p: p)],
)
def test_no_labelled_item_is_in_both_splits(read, opener):
    training, validation = ({*map(opener, read(split))} for split in ("training", "validation"))
    assert len(training) > len(validation) > 100
    assert not training & validation


def test_a_supervised_stage_runs_in_two_processes(bot, data, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = [
            "--main_process_ip",
            "127.0.0.1",
            "--main_process_port",
            str(probe.getsockname()[1]),
        ]
    launch = [Path(sys.executable).with_name("accelerate"), "launch", *place]
    launch += ["--multi_gpu", "--num_processes", "2"]
    command = ["-m", "chatbot.cli", "train", "keyword", "--limit", "10", "--out", tmp_path]
    variables = os.environ | {"ACCELERATE_USE_CPU": "1", "OMP_NUM_THREADS": "1"}
    printed = subprocess.check_output([*launch, *command], env=variables, text=True)
    assert printed.count("labelled choices") == 1
    assert (tmp_path / SUPERVISED).is_file()
    assert len(list(tmp_path.glob("checkpoints/*/step-*/random_states_*"))) == 2


def test_a_classifier_trained_on_a_few_lines_still_knows_every_label(data, tmp_path):
    classifier.train_classifier(classifier.Settings(epochs=1, limit=10), tmp_path)
    trained = Classifier(tmp_path / CLASSIFIER)
    for kind, names in LABELS.items():
        (chances,) = trained.probabilities(kind, ["hello there"])
        assert len(chances) == len(names)
        assert chances.sum() == pytest.approx(1)
