"""Every example in the README and the manual runs as printed.

Blocks marked `python` run in order, in one namespace for each page. Blocks marked `sh` run in
a shell. A `toml` block is saved under the name in its first line. Blocks marked `console`
install or test the package; `test_package.py` covers those.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(
        r"^```(python|sh|toml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )


def marks(page):
    sampled = any(
        re.search(r"\.sample\(|multiverse\(|mptstan (fit|setup|batch)", code)
        for _, code in blocks(page)
    )
    return [pytest.mark.stan] if sampled else []


@pytest.fixture(autouse=True)
def closed_figures():
    """The examples leave their figures open, and pyplot warns when many pages' add up."""
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "page", [pytest.param(p, id=p.name, marks=marks(p)) for p in PAGES if blocks(p)]
)
def test_examples_run(page, tmp_path, monkeypatch, request):
    if "[slurm]" in page.read_text():
        request.getfixturevalue("slurm")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "toml":
            Path(code.partition("\n")[0].removeprefix("# ")).write_text(code)
        else:
            done = subprocess.run(["sh", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_bundled_table_is_what_its_script_simulates(tmp_path):
    copy = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    subprocess.run([sys.executable, copy / "simulate.py"], check=True)
    name = "simulated_recognition.csv"
    assert (copy / name).read_text() == (ROOT / "examples" / name).read_text()
