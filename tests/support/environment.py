"""Where things are on this machine, and what becomes of a test that needs something missing."""

import os
from pathlib import Path
from typing import NoReturn

import pytest

MIB = 1 << 20

ROOT = Path(__file__).resolve().parents[2]
HEADROOM = Path(os.environ.get("HEADROOM_BIN") or ROOT / "build/bin/headroom").resolve()
# The conda prefixes that scripts/lib/packages.sh installs.
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headroom"


def unavailable(reason: str) -> NoReturn:
    """Skips the running test; in CI, where everything has to run, fails it."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
