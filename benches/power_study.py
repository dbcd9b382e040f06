"""A whole power study, against NumPy only drawing its data."""

import numpy as np
from timing import best_times, duration

import agreement as ag

PATIENTS, ROWS, REPLICATES, BATCH = 40, 8, 10_000, 1000
TRUTH, SLOPES = {"new": 0.90, "old": 0.85}, (1.3075, 0.9944)


def draw(rng, size):
    return ag.draw_ordinal(
        TRUTH, PATIENTS, levels=4, rows=ROWS, icc=0.5, correlation=0.5, size=size, rng=rng
    )


def draw_with_numpy(rng, size):
    """The same model, from the fewest random numbers, and in place."""
    y = rng.integers(0, 4, (size, PATIENTS, ROWS))
    noise = rng.standard_normal((2, *y.shape))
    noise += rng.standard_normal((2, size, PATIENTS, 1))
    noise *= 0.5**0.5
    noise[1] *= 0.75**0.5
    noise[1] += 0.5 * noise[0]
    for x, slope in zip(noise, SLOPES, strict=True):
        x += slope * y
    monitors = dict(zip(TRUTH, noise.reshape(2, size, -1), strict=True))
    return monitors, y.reshape(size, -1), np.arange(PATIENTS).repeat(ROWS)


def study(draw):
    def gain(rng, size):
        x, y, patient = draw(rng, size)
        return ag.compare_paired(x, y, cluster=patient).differences["new", "old"]

    return ag.simulate(gain, REPLICATES, truth=0.05, null=0, rng=0, progress=False)


def only(draw):
    rng = np.random.default_rng(0)
    for _ in range(REPLICATES // BATCH):
        draw(rng, BATCH)


def times():
    """Seconds for NumPy's draws, for ours, and for our whole study."""
    assert abs(study(draw).rejection_rate - study(draw_with_numpy).rejection_rate) < 0.025
    return best_times(lambda: only(draw_with_numpy), lambda: only(draw), lambda: study(draw))


if __name__ == "__main__":
    numpy, *ours = times()
    print(f"NumPy's draws: {duration(numpy)}")
    for name, seconds in zip(("our draws", "the whole study"), ours, strict=True):
        print(f"{name}: {duration(seconds)}, {seconds / numpy:.2f}x")
