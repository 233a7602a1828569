"""The ways to install without CUDA. No test builds the image, which takes minutes."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(("words", "is_cpu"), [(["CUDA=no"], True), (["CUDA="], False)])
def test_make_takes_torchs_cpu_build_first_only_if_asked(words, is_cpu):
    command = ["make", "--dry-run", "--always-make", "run", *words]
    steps = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    first, *_ = (step for step in steps if "pip install" in step)
    assert ("whl/cpu" in first) == is_cpu


def test_the_image_is_given_all_that_the_package_is_built_from():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    project, setup = settings["project"], settings["tool"]["setuptools"]
    needed = [
        *(name.rstrip("*") for name in setup["packages"]["find"]["include"]),
        *(f"{name}.py" for name in setup["py-modules"]),
        *(Path(name).parts[0] for name in (project["readme"], *project["license-files"])),
    ]
    lines = (ROOT / ".dockerignore").read_text("utf-8").splitlines()
    assert [name for name in needed if f"!{name}" not in lines] == []
