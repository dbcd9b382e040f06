"""A process may fork whatever its other threads are doing in the library."""

import sys

import pytest
from processes import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads /proc")


def test_parent_and_child_both_compute_in_parallel_after_a_fork():
    run("""
        import multiprocessing

        def compute(_=None):
            before = sum(helpers())
            result = ag.pk(x, y, n_resamples=200, rng=0, workers=2)
            assert len(helpers()) == 1 and sum(helpers()) > before + 10**6
            return result

        expected = compute()
        if not (child := os.fork()):
            os._exit(0 if compute() == expected else 1)
        assert compute() == expected and os.waitpid(child, 0)[1] == 0
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(compute, range(4)) == [expected] * 4
        assert compute() == expected
    """)


def test_forking_while_another_thread_computes():
    run("""
        import threading
        expected, stop = ag.pk(x, y, workers=2), threading.Event()
        def keep_busy():
            while not stop.is_set():
                ag.pk(x, y, workers=2)
        threading.Thread(target=keep_busy).start()
        try:
            for _ in range(30):
                if not (child := os.fork()):
                    os._exit(0 if ag.pk(x, y, workers=2) == expected else 1)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            stop.set()
    """)


@pytest.mark.parametrize(
    ("call", "module"),
    [
        ("ag.pk(x, y).confidence_interval()", "scipy.special._ufuncs"),
        ("ag.pk(x, y, n_resamples=9)", "numpy.random._generator"),
        ("ag.pk(x, y).to_frame(backend='pyarrow')", "pyarrow.lib"),
    ],
)
def test_forking_during_a_lazy_import(call, module):
    code = f"""
        import os, signal, sys, threading, time
        import agreement as ag
        x, y, inside = [1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2], threading.Event()
        class Slow:
            def find_spec(self, name, *_):
                if name == "{module}":
                    inside.set()
        def trace(frame, event, _):
            if inside.is_set() and frame.f_code.co_name == "_load_unlocked":
                sys.settrace(None)
                time.sleep(0.3)
        sys.meta_path.insert(0, Slow())
        threading.settrace(trace)
        threading.Thread(target=lambda: {call}).start()
        assert inside.wait(30)
        if not (child := os.fork()):
            signal.alarm(20)
            {call}
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    """
    assert run(code, prelude="") == ""


@pytest.mark.parametrize("lock", ["logging's", "the program's"])
def test_a_fork_hook_that_holds_what_an_import_needs(lock):
    code = f"""
        import os, signal, sys, threading, time
        signal.alarm(30)
        import agreement as ag
        import logging
        lock, inside, is_own = threading.Lock(), threading.Event(), {lock != "logging's"}
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release)
        def slow(event, details):
            if event == "import" and details[0] == "scipy.special._ufuncs" and not inside.is_set():
                inside.set()
                time.sleep(0.3)
                with lock if is_own else threading.Lock():
                    logging.getLogger("some library")
        sys.addaudithook(slow)
        result = ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2])
        threading.Thread(target=result.confidence_interval).start()
        assert inside.wait(30)
        if not (child := os.fork()):
            signal.alarm(20)
            os._exit(0 if is_own or result.confidence_interval() else 1)
        assert os.waitpid(child, 0)[1] == 0 and result.confidence_interval()
    """
    assert run(code, prelude="") == ""


# Between them, these reach everything that the core or its libraries set up on first use.
FIRST_CALLS = """
import ctypes, os, signal, sys, threading, time
import numpy as np
import agreement as ag

holding_the_gil = ctypes.PyDLL(None)
x, y = np.sin(np.arange(24)), np.arange(24) % 3
ids, marks = sorted("abcdef" * 4), np.arange(96).reshape(4, 24) % 5 % 2
calls = [
    lambda: ag.pk(x, y),
    lambda: ag.bsa([x, -x], y, ties="strict", direction="decreasing", pseudovalues=np.True_),
    lambda: ag.pk(x, y, strata=ids, average="rows", weights=1 + y, n_resamples=9),
    lambda: ag.compare_paired({"a": x, "b": x + y}, y, cluster=ids),
    lambda: ag.compare(ag.pk(x, y, cluster=ids, by=x > 0)),
    lambda: ag.pk_table([[3, 1], [1, 3]], outcome="rows"),
    lambda: ag.level_areas(x.astype(np.longdouble) / 3, y),
    lambda: ag.cut_points(x, y),
    lambda: ag.free_response_kappa(3, 4, 5),
    lambda: ag.free_response_kappa_findings(*marks, cluster=ids, raters="random"),
    lambda: ag.draw_ordinal(0.8, 9, levels=3),
    lambda: ag.draw_findings(0.8, 9),
    lambda: ag.simulate(lambda rng, size: ag.pk(rng.random((size, 24)), y), 9, truth=0.5),
    lambda: ag.pk(x, y, n_resamples=99).confidence_interval(method="bca"),
    lambda: ag.pk(x > 0, y).test(method="independence"),
    lambda: refused([1, None], [0, 1]),
    lambda: refused(x, y[1:]),
    lambda: refused(x, y, direction="up"),
    lambda: refused(x, y, workers="all"),
    lambda: refused(x, y, pseudovalues=1),
]

def refused(*columns, **options):
    try:
        ag.pk(*columns, **options)
    except (ag.InputError, TypeError) as error:
        return error

def in_a_child(calls):
    "Whether they all end well. This keeps the GIL, so no other thread moves meanwhile."
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(0 if all(str(call()) != "None" for call in calls) else 1)
    status = ctypes.c_int()
    return holding_the_gil.waitpid(child, ctypes.byref(status), 0) == child and not status.value
"""


def test_forking_wherever_a_first_call_lets_go_of_the_gil():
    code = """
        import numpy.random, scipy.special
        # On one core, a thread of the lowest priority gives way as soon as it lets go of the GIL.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        sys.setswitchinterval(60)
        done = []
        def first_calls():
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
            done.extend(str(call()) for call in calls)
        thread = threading.Thread(target=first_calls, daemon=True)
        thread.start()
        while thread.is_alive():
            # The thread now runs on until it needs the GIL again.
            holding_the_gil.usleep(1000)
            assert in_a_child(calls[len(done) :][:1]), len(done)
            time.sleep(1e-5)
        assert len(done) == len(calls)
    """
    run(code, prelude=FIRST_CALLS)


def test_no_first_call_imports_anything_unless_a_fork_would_wait():
    code = """
        def watch(event, details):
            if event == "import" and not ag._lazy.importing._lock._is_owned():
                print(details[0], flush=True)
        sys.addaudithook(watch)
        calls += [
            lambda: ag.sample_size(ag.pk(x + y, y), power=0.8),
            lambda: ag.level_areas(x, np.arange(24) / 2, weights=x < 0.9),
        ]
        assert all(in_a_child([call]) for call in calls)
    """
    assert run(code, prelude=FIRST_CALLS) == ""


def test_forking_while_another_thread_computes_an_attribute():
    code = """
        first, second = (ag.pk(x, y, n_resamples=9) for _ in range(2))
        inside = threading.Event()
        def pause(frame, event, _):
            if frame.f_code.co_name == "bootstrap_se":
                inside.set()
                time.sleep(60)
        threading.settrace(pause)
        threading.Thread(target=lambda: first.bootstrap_se, daemon=True).start()
        assert inside.wait(30) and in_a_child([lambda: second.bootstrap_se])
    """
    run(code, prelude=FIRST_CALLS)
