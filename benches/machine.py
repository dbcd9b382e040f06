"""The machine, and the vector instructions that the core can run on it."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

DETAILS = Path("/proc/cpuinfo").read_text()
PACKAGES = "numpy scipy scors hyper-corr survival fast-cindex polars pandas statsmodels pk4adi"
# The core needs Ice Lake's extensions, which the first processors with AVX-512 lack.
ICE_LAKE = {"avx512f", "avx512vbmi", "avx512_vbmi2", "avx512_bitalg", "avx512_vpopcntdq"}
# NumPy's sort is held to the same instructions as we are.
WITH_AVX2 = {"AGREEMENT_SIMD": "avx2", "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}


def instruction_sets():
    """The environment that selects each set to be timed, by name and widest first."""
    flags, widest = set(DETAILS.split()), os.environ | {"AGREEMENT_SIMD": ""}
    if "avx2" not in flags:
        return {"NEON" if "asimd" in flags else "SSE": widest}
    return ({"AVX-512": widest} if flags >= ICE_LAKE else {}) | {"AVX2": os.environ | WITH_AVX2}


def describe():
    names = [line.split(":")[1].strip() for line in DETAILS.splitlines() if "model name" in line]
    processor = names[0] if names else platform.machine()
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores, {processor}; Linux, Python {platform.python_version()}; {versions}."
