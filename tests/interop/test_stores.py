import os
import subprocess
from pathlib import Path


def test_store_contract(place):
    command = [Path(os.environ["UPRIVER_BIN"]).with_name("upriver_tests"), "--gtest_filter=StoreContract.*"]
    result = subprocess.run(command, env=os.environ | {"UPRIVER_TEST_STORE": place}, capture_output=True)
    print(result.stdout.decode(errors="replace"))
    assert result.returncode == 0, result.stderr
    assert b"[  PASSED  ] 0 tests" not in result.stdout
