import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sr_engine

ROOT = Path(__file__).parents[3]
DATA = ROOT / "docs" / "data"


def law(rows=200, seed=0):
    """y = 3 + 2*x0^2 - 0.5*x1, with a third column that plays no part."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 3))
    return X, 3 + 2 * X[:, 0] ** 2 - 0.5 * X[:, 1] + 0.01 * random.normal(size=rows)


def noise(columns, rows=400):
    data = np.random.default_rng(1).normal(size=(rows, columns + 1))
    return data[:, 1:], data[:, 0]


def sr(*arguments):
    """What the command prints."""
    command = [os.environ["SR_COMMAND"], *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def sr_json(*arguments):
    return json.loads(sr(*arguments, "--json"))


@pytest.fixture
def gpu():
    if not sr_engine.devices():
        assert not os.environ.get("SR_REQUIRE_GPU"), "there is no adapter"
        pytest.skip("there is no adapter")
