import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ["chatbot", "kg", "models", "static"]


def copy_source(folder, *patterns):
    """Without the files that match the patterns."""
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns(*patterns))
    for name in ("app.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)


def lint_imports(folder):
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def test_imports_keep_their_contracts():
    result = lint_imports(ROOT)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_contract_notices_an_import_that_breaks_it(tmp_path):
    copy_source(tmp_path, "data", "*.safetensors")
    (tmp_path / "kg" / "first.py").write_text("import app, gradio, kg.second, models, torch\n")
    (tmp_path / "kg" / "second.py").write_text("if TYPE_CHECKING:\n    import kg.first\n")
    assert "Contracts: 0 kept, 5 broken" in lint_imports(tmp_path).stdout


def test_the_wheel_holds_all_that_a_conversation_and_the_page_need(bot, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    copy_source(source)
    install = ["install", "--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, source], check=True)

    def files(root):
        found = (path for package in PACKAGES for path in (root / package).rglob("*.*"))
        return {path.relative_to(root) for path in found if path.suffix != ".pyc"}

    assert files(site) == files(ROOT)
    reply = subprocess.check_output(
        [sys.executable, site / "bin" / "segue", "chat", "volcano"],
        input="I climbed a mountain\n",
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        text=True,
    )
    assert "volcano" in reply.lower()
