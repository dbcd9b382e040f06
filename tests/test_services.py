"""Life in a long-running process: threads, interrupts and memory."""

import contextlib
import json
import os
import platform
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from processes import run
from samples import noisy

import agreement as ag

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads /proc")


@pytest.fixture
def service():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = "--preload --workers 2 --worker-class uvicorn_worker.UvicornWorker"
        command = [
            sys.executable,
            "-m",
            "gunicorn",
            "service:app",
            *options.split(),
            "--bind",
            f"fd://{listener.fileno()}",
        ]
        examples = Path(__file__).parent.parent / "examples"
        with subprocess.Popen(command, cwd=examples, pass_fds=[listener.fileno()]) as server:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/pk"
            server.terminate()


def test_a_preloading_gunicorn_under_concurrent_requests(service):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(study):
        request = urllib.request.Request(
            service, json.dumps(study).encode(), {"Content-Type": "application/json"}
        )
        try:
            response = direct.open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, json.load(response)

    samples = [noisy(40_000, seed=seed) for seed in range(12)]
    studies = [
        {"indicator": x.tolist(), "outcome": y.tolist(), "n_resamples": 50} for x, y in samples
    ]
    with ThreadPoolExecutor(6) as clients:
        assert list(clients.map(post, studies)) == [
            (200, ag.pk(**study, rng=0).to_dict()) for study in studies
        ]
    status, answer = post({"indicator": [1, None, 3], "outcome": [0, 1, 1]})
    assert status == 422
    assert answer["detail"].startswith("indicator is missing at row 1")


def test_eight_threads_get_the_serial_answers():
    def call(seed, workers=None):
        x, y = noisy(100_000, seed=seed % 8)
        return ag.bsa(
            x, y, cluster=np.arange(len(x)) % 99, n_resamples=16, rng=seed, workers=workers
        )

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(call, range(32))) == [call(seed, 1) for seed in range(32)]


def test_a_long_call_holds_up_neither_python_nor_another_call():
    run("""
        import threading
        # So many resamples would take minutes: this process only ends if the rest gets through.
        options = {"n_resamples": 10**6, "workers": 2}
        long = threading.Thread(target=ag.pk, args=(x, y), kwargs=options, daemon=True)
        long.start()
        time.sleep(0.3)
        for _ in range(20):
            ag.pk(x, y, workers=2)
        assert long.is_alive()
    """)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    "call",
    [
        "ag.pk(x, y, n_resamples=10**6,",
        "ag.bsa(np.broadcast_to(x, (10**5, len(x))), y,",
        "ag.pk(np.broadcast_to(x[:3000], (10**6, 3000)), y[:3000], n_resamples=8,",
        "ag.bsa(x, np.arange(len(x)) % 20_000, cluster=np.arange(len(x)) // 9,",
        "ag.pk(np.arange(3e6), np.sin(np.arange(3e6)), n_resamples=1000,",
        "ag.compare_paired(dict.fromkeys(range(2500), x[:16_000]), y[:16_000],",
        "ag.pk_table(np.full((1000, 1000), 5), outcome='rows', n_resamples=10**5,",
        "ag.free_response_kappa(y, y, y, cluster=x, n_resamples=10**6,",
    ],
)
def test_ctrl_c_stops_a_long_call_and_the_next_one_works(call, workers):
    run(f"""
        import signal, threading
        expected = ag.pk(x, y)
        # A shell leaves SIGINT ignored in a job that it starts in the background.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sent = []
        def interrupt():
            sent.append(time.monotonic())
            os.kill(os.getpid(), signal.SIGINT)
        threading.Timer(0.5, interrupt).start()
        try:
            {call} workers={workers})
            raise SystemExit("the call was not interrupted")
        except KeyboardInterrupt:
            assert time.monotonic() - sent[0] < 0.5
        assert ag.pk(x, y) == expected
    """)


@pytest.mark.filterwarnings("ignore::agreement.UndefinedWarning")
@pytest.mark.parametrize("shape", [(100_000,), (500, 200)])
def test_input_that_is_overwritten_during_a_call(shape):
    x, y = noisy(shape)
    whole, cluster, counts = (5 * x).astype(int), y * 7, np.ones((2000, 3, 9), int)
    arrays = [x, y, whole, cluster, counts]
    stop, originals = threading.Event(), [array.copy() for array in arrays]

    def overwrite():
        rng = np.random.default_rng(0)
        while not stop.is_set():
            for array, original in zip(arrays, originals, strict=True):
                odd = [np.nan, np.inf, 0.0] if array is x else [-(2**63), 2**63 - 1, 2**40, -1, 77]
                array.flat[rng.integers(array.size) :: 97] = rng.choice(odd)
                array[...] = original
                # Lets some calls pass the checks before the next blow.
                time.sleep(rng.uniform(0, 1e-3))

    calls = [
        lambda: ag.pk(whole, y, pseudovalues=True),
        lambda: ag.pk(x, whole, nan_policy="omit", n_resamples=8, rng=0),
        lambda: ag.bsa(x, y, ties="strict", cluster=cluster, pseudovalues=True),
        lambda: ag.bsa(whole, y, levels=[3, 2, 1, 0], n_resamples=8, rng=0),
        lambda: ag.compare_paired({"a": x, "b": whole}, y, pseudovalues=True),
        lambda: ag.bsa_table(counts, outcome="rows", n_resamples=2, rng=0),
        lambda: ag.free_response_kappa(y, cluster, y, cluster=whole),
    ]
    expected, answered = [str(call()) for call in calls], set()
    writer = threading.Thread(target=overwrite)
    writer.start()
    try:
        for at, call in list(enumerate(calls)) * 40:
            # Anything but a refusal gets through, a panic too.
            with contextlib.suppress(ag.InputError):
                assert str(call())
                answered.add(at)
    finally:
        stop.set()
        writer.join()
    assert answered == set(range(len(calls)))
    assert [str(call()) for call in calls] == expected


@pytest.mark.parametrize("spare", [1, 8, 30, 70, 110, 150])
def test_a_call_that_does_not_fit_raises_memory_error(spare):
    run(f"""
        import resource
        expected = ag.pk(x, y)
        large_x, large_y = np.tile(x, 40), np.tile(y, 40)
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (int((megabytes("VmSize") + {spare}) * 2**20), hard))
        for call in (
            lambda: ag.pk(large_x, large_y),
            lambda: ag.pk(large_x, large_x),
            lambda: ag.bsa(large_x, large_y, cluster=large_y, pseudovalues=True),
            lambda: ag.pk(x[:9], y[:9], n_resamples=10**8),
            lambda: ag.pk(np.broadcast_to(x[:9], (10**8, 9)), y[:9]),
            lambda: ag.free_response_kappa(np.broadcast_to(1, 10**12), 1, 1),
        ):
            try:
                call()
                raise SystemExit("the call fitted")
            except MemoryError:
                pass
        resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
        assert ag.pk(x, y) == expected
    """)


def test_a_call_runs_serially_if_no_thread_can_be_started():
    run("""
        import resource
        expected = ag.pk(x[:40_000], y[:40_000], workers=1)
        resource.setrlimit(resource.RLIMIT_AS, (int((megabytes("VmSize") + 1.5) * 2**20), -1))
        assert ag.pk(x[:40_000], y[:40_000], workers=2) == expected and not helpers()
    """)


def test_memory_does_not_grow_and_scratch_space_is_given_back():
    run("""
        def many(count):
            for _ in range(count // 4):
                ag.pk(x[:50], y[:50], pseudovalues=True)
                ag.bsa(x[:50], y[:50], cluster=y[49::-1] + y[:100:2], n_resamples=8, rng=1)
                ag.free_response_kappa(3, 4, 5)
                try:
                    ag.pk([1, None], [0, 1])
                except ag.InputError:
                    pass
        large_x, large_y = np.tile(x, 40), np.tile(y, 40)
        many(2000)
        ag.pk(x, y)
        before = megabytes("VmRSS")
        many(100_000)
        assert megabytes("VmRSS") < before + 1
        ag.pk(large_x, large_y, n_resamples=8)
        assert megabytes("VmHWM") > before + 250 and megabytes("VmRSS") < before + 30
    """)


def test_importing_and_small_calls_are_quiet_and_light():
    code = """
        import os, sys, numpy
        threads = len(os.listdir("/proc/self/task"))
        import agreement as ag
        ag.pk([1, 3, 2, 4], [0, 0, 1, 1]), ag.free_response_kappa(1, 2, 3)
        assert len(os.listdir("/proc/self/task")) == threads
        assert not {"scipy", "pandas", "matplotlib", "tqdm"} & set(sys.modules)
    """
    assert run(code, prelude="") == ""


CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 0


@pytest.mark.parametrize(
    ("workers", "variables", "threads"),
    [
        (1, {}, 1),
        (3, {}, 3),
        (2, {"RAYON_NUM_THREADS": "1"}, 2),
        (None, {"RAYON_NUM_THREADS": "1"}, 1),
        (None, {"OMP_NUM_THREADS": "1"}, 1),
        (None, {"OMP_NUM_THREADS": "1,4"}, 1),
        (None, {"RAYON_NUM_THREADS": "2", "OMP_NUM_THREADS": "1"}, min(2, CORES)),
    ],
)
def test_the_number_of_threads(workers, variables, threads):
    assert run(f"ag.pk(x, y, workers={workers}); print(1 + len(helpers()))", **variables) == str(
        threads
    )


def test_the_default_is_the_available_cores_and_no_more():
    code = """
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        ag.pk(x, y)
        print(1 + len(helpers()))
    """
    assert run(code) == run(code, RAYON_NUM_THREADS="64") == str(min(2, CORES))


@pytest.mark.parametrize("spare", [2.0, 2.004, 2.008, 2.016, 2.03, 2.06, 2.125, 2.25, 2.5, 3])
def test_room_for_a_stack_and_little_else(spare):
    run(f"""
        import resource
        ag.pk(x[:40_000], y[:40_000], workers=1)
        resource.setrlimit(resource.RLIMIT_AS, (int((megabytes("VmSize") + {spare}) * 2**20), -1))
        try:
            ag.pk(x[:40_000], y[:40_000], workers=2)
        except MemoryError:
            pass
        assert not helpers()
    """)


def test_kappa_with_a_label_for_every_row_takes_memory_by_the_row():
    run("""
        labels = np.arange(100_000).reshape(2000, 50)
        before = megabytes("VmHWM")
        result = ag.free_response_kappa(labels % 2, 0 * labels, 1 + labels % 3, cluster=labels)
        assert len(result.cluster_labels) == 100_000 and megabytes("VmHWM") < before + 30
    """)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets that processor's flags")
def test_subnormal_numbers_stay_apart_when_the_host_flushes_them_to_zero():
    run("""
        import ctypes, ctypes.util
        ranks, y = np.random.default_rng(0).permutation(3000), np.arange(3000) % 3
        floats = ranks.astype(np.int32).view(np.float32), ranks.view(np.float64)
        libm, flags = ctypes.CDLL(ctypes.util.find_library("m")), (ctypes.c_uint32 * 8)()
        libm.fegetenv(flags)
        flags[7] |= 0x8040
        libm.fesetenv(flags)
        for x in floats:
            assert (x == 0).all()
            assert ag.pk(x, y) == ag.pk(ranks, y)
            assert ag.pk(x.reshape(-1, 30), y[:30]) == ag.pk(ranks.reshape(-1, 30), y[:30])
            gaps = (np.ma.masked_array(values, ranks == 7) for values in (x, ranks))
            assert len({ag.pk(values, y, nan_policy="omit").se for values in gaps}) == 1
            assert ag.pk(ranks, y, cluster=x).n_clusters == 3000
    """)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's thresholds")
@pytest.mark.parametrize("option", ["weights=1 + y", "cluster=y", "pseudovalues=True"])
def test_a_call_leaves_the_hosts_allocator_alone(option):
    """Blocks of 8 MiB go back to the system when freed, unless a larger one was freed before."""
    code = f"""
import numpy as np, agreement as ag
def resident():
    return int(open("/proc/self/status").read().split("VmRSS:")[1].split()[0]) / 1024
y = np.arange(40_000) % 5
ag.pk(np.sin(np.arange(len(y))), y, {option})
before = resident()
blocks = [(np.ones(1 << 20), np.ones(1 << 13)) for _ in range(25)]
kept = [small for _, small in blocks]
del blocks
print(resident() - before)
"""
    assert float(subprocess.check_output([sys.executable, "-c", code])) < 20
