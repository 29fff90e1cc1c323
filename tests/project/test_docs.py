"""The manual's Python runs: each page's blocks in order, in one process, in an empty folder.

A block that cannot run here follows a line `<!-- not run: reason -->`.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?P<excuse><!-- not run: \S[^\n]* -->\s*)?"
    r"^(?P<indent> *)```python\n(?P<code>.*?)^(?P=indent)```$",
    re.DOTALL | re.MULTILINE,
)


def program_of(page):
    """Return a page's code, on the lines that it has in the page."""
    text, program = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        if not block["excuse"]:
            program += "\n" * (text.count("\n", 0, block.start("code")) - program.count("\n"))
            program += textwrap.dedent(block["code"])
    return program


def run_page(page, folder):
    script = folder / f"page_{page.stem}.py"  # with a prefix, since one page is named h5py
    script.write_text(program_of(page), encoding="utf-8")
    environment = os.environ | {"PYTHONUTF8": "1"}
    return subprocess.run(
        [sys.executable, script], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )


@pytest.mark.parametrize("page", [*filter(program_of, PAGES)], ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path):
    result = run_page(page, tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_fault_is_found_at_its_line_unless_it_is_excused(tmp_path):
    page = tmp_path / "faulty.md"
    page.write_text(
        "```python\nzero = 0\n```\n"
        "<!-- not run: it is wrong -->\n```python\nraise KeyError\n```\n"
        "- In a list:\n  ```python\n  1 / zero\n  ```\n"
    )
    complaint = run_page(page, tmp_path).stderr
    assert "line 10" in complaint and "ZeroDivisionError" in complaint
