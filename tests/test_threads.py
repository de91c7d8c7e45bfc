"""Separate models in separate threads give what they give alone."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
import pytest
from generated import numbers, outcomes, stream
from numba.core.compiler_lock import global_compiler_lock  # noqa: TID251

import crm
from crm.engine import compile_cache
from crm.engine.kernels import Specialised, compile_together, reference
from crm.experiment.timing import timed
from crm.learners import trees
from crm.methods import Auto
from crm.report.style import styled

# In a new process, so that the threads meet in importing crm and in loading its kernels.
FIRST_USE = """\
import threading
from concurrent.futures import ThreadPoolExecutor
import crm

start = threading.Barrier(4)

def live(seed, wait=start.wait):
    wait()
    model = crm.OnlineModel([0, 1], {"macro": {"distance": "label-share", "thresholds": 0.1}})
    for step in range(100):
        prediction = model.predict({"x": step % (3 + seed)})
        model.learn(prediction.ticket, [step // (2 + seed) % 2])
    return prediction.probabilities.tolist()

together = list(ThreadPoolExecutor(4).map(live, range(4)))
assert together == [live(seed, wait=list) for seed in range(4)]
"""


class Tiny(NamedTuple):
    values: np.ndarray


def _first(state):
    return reference(state).values[0]


def test_threads_that_meet_in_compiling_all_get_the_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    start = threading.Barrier(4)

    def call(number):
        state = Tiny(np.full(3, float(number)))
        start.wait()
        kernel = Specialised(_first, state)
        return kernel(state), kernel.code_for(state)(state)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(4))) == [(number, number) for number in range(4)]


def test_models_that_are_a_process_s_first():
    done = subprocess.run([sys.executable, "-c", FIRST_USE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_threads_of_its_own_are_not_needed_once_the_program_is_ending():
    program = "import atexit; from crm.core.cores import side_by_side as s; "
    program += "atexit.register(lambda: print(s([int, str])))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[0, '']\n", "")


def test_evaluate_and_update():
    def deployed(seed):
        random = np.random.default_rng(seed)
        table = pd.DataFrame({"id": range(90), "x": random.normal(size=90)})
        table["y"] = table.x + random.normal(size=90) > 0
        found = crm.evaluate(table[:80], label="y", id="id")
        return pd.concat([found.predictions, found.model.update(table[80:]).predictions])

    with ThreadPoolExecutor(2) as pool:
        for seed, together in enumerate(list(pool.map(deployed, range(2)))):
            pd.testing.assert_frame_equal(together, deployed(seed), check_exact=True)


def test_drawing_leaves_matplotlib_s_settings_as_they_were():
    before, inside = matplotlib.rcParams["font.size"], threading.Event()

    def draw(size):
        with styled({"font.size": size}):
            inside.set()
            time.sleep(0.05)
            return matplotlib.rcParams["font.size"]

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(draw, 3)
        inside.wait()
        second = pool.submit(draw, 4)
    assert (first.result(), second.result(), matplotlib.rcParams["font.size"]) == (3, 4, before)


def test_a_job_s_time_leaves_out_what_other_threads_do(monkeypatch):
    clocks = {}
    monkeypatch.setattr(time, "thread_time", lambda: clocks.get(threading.get_ident(), 0))
    monkeypatch.setattr(time, "process_time", lambda: sum(clocks.values()))
    started, compiled = threading.Event(), threading.Event()

    def work():
        started.set()
        compiled.wait()
        clocks[threading.get_ident()] = 3

    with ThreadPoolExecutor(1) as pool:
        with global_compiler_lock:  # which ends, but did not begin, in the job's time
            job = pool.submit(timed, work)
            started.wait()
            clocks[threading.get_ident()] = 100
        compiled.set()
    assert job.result() == (None, 3)


def test_a_job_s_time_leaves_out_the_compiling_of_its_own_threads(monkeypatch):
    clocks = {}
    monkeypatch.setattr(time, "thread_time", lambda: clocks.get(threading.get_ident(), 0))
    monkeypatch.setattr(time, "process_time", lambda: sum(clocks.values()))

    def fit():
        with global_compiler_lock:
            clocks[threading.get_ident()] = 100
        clocks[threading.get_ident()] += 3

    with ThreadPoolExecutor(1) as pool:
        assert timed(lambda: pool.submit(fit).result())[1] == pytest.approx(3)


@pytest.mark.parametrize("data", [stream(0, steps=500), numbers(0, steps=500)], ids=["classes", "numbers"])
def test_auto_gives_the_same_on_any_number_of_cores(data, monkeypatch):
    monkeypatch.setattr(trees, "BINNED_AT_ONCE", 16)  # so that several threads bin these few rows
    found = []
    for count in (1, 5):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, count=count: range(count), raising=False)
        found.append(outcomes(Auto(), data, "delayed"))
    assert found[0] == found[1]


def test_processes_share_the_compiling_of_a_list_of_kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    states = [Tiny(np.zeros(1, kind)) for kind in (np.int8, np.int16, np.int32)]
    versions = [Specialised(_first, state).version_for(state) for state in states]
    with compile_cache.turn_to_write(versions[1]._files[0]):  # as another process would
        compile_together(versions)
    assert [version.is_compiled() for version in versions] == [True, False, True]
    assert versions[1].code()(states[1]) == 0
