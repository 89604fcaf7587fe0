import os
import signal
import sys

import pytest

from harness import PACKAGE, Upriver, unpack_corpus_table

sys.path.insert(0, str(PACKAGE))
from unity_mock import serving_unity


def forbid_skipping(report):
    """CI must have every dependency, so what would be skipped elsewhere fails there."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _file, _line, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"CI runs every test, and this one cannot run. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return forbid_skipping((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return forbid_skipping((yield))


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell ignores SIGINT in what it starts in the background, and every child would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def no_log_cache():
    """The user's own cache is never touched, and no test's requests depend on the tests before it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UPRIVER_LOG_CACHE_MB", "0")
        yield


@pytest.fixture
def log_cache(tmp_path_factory, monkeypatch):
    """Turns the cache of remote logs on, and gives its folder, which is this test's alone."""
    caches = tmp_path_factory.mktemp("caches")
    monkeypatch.setenv("XDG_CACHE_HOME", str(caches))
    monkeypatch.delenv("UPRIVER_LOG_CACHE_MB")
    return caches / "upriver/logs"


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
