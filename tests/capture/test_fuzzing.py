import os
import subprocess
import sys


def test_a_mutated_capture_gives_a_result_or_a_capture_error(pytestconfig):
    done = subprocess.run(
        [sys.executable, "-m", "tests.capture.fuzzing", "20000"],
        env={**os.environ, "NUMBA_BOUNDSCHECK": "1"},
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    with_records, refused = map(int, done.stdout.split())
    assert with_records > 1000 and refused > 100  # the mutants reach both ends of the parser
