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
