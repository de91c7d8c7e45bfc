import os
import subprocess
import sys

PROGRAM = "from crm import OnlineModel; OnlineModel([0, 1], 'majority').predict({'x': 1})"


def test_only_a_run_that_compiles_says_so(tmp_path):
    def said():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, check=True
        )
        return done.stderr.count(b"Compiling")

    assert [said(), said()] == [1, 0]
