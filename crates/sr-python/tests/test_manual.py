import doctest
import re
import subprocess
import sys

import pytest

import sr_engine
from conftest import ROOT


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/python.md", "docs/clusters.md", "docs/peers.md", "docs/diagnostics.md"],
)
def test_the_examples_run(page, tmp_path):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )
    assert blocks
    script = tmp_path / "example.py"
    script.write_text("\n".join(blocks).replace('"docs/data/', f'"{ROOT.as_posix()}/docs/data/'))
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, check=False)
    assert run.returncode == 0, run.stderr.decode()


def test_the_example_of_the_package_runs():
    assert doctest.testmod(sr_engine) == (0, 2)
