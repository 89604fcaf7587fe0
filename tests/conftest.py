import signal
import sys

import pytest

from harness import PACKAGE, Upriver, unpack_corpus_table

sys.path.insert(0, str(PACKAGE))
from unity_mock import serving_unity


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell ignores SIGINT in what it starts in the background, and every child would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def upriver(tmp_path):
    """Runs $UPRIVER_BIN in the test's own folder."""
    return Upriver(tmp_path)


@pytest.fixture
def corpus(tmp_path):
    """Gives a private copy of the corpus table of that name. Skips the test where there is no corpus."""
    return lambda name: unpack_corpus_table(name, tmp_path)


@pytest.fixture
def unity():
    """A mock Unity Catalog on loopback, with the database main.default."""
    with serving_unity() as server:
        yield server
