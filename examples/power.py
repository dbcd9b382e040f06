"""How many patients does it take to tell two monitors apart? All data are simulated."""

from functools import partial

import agreement as ag

MONITORS = {"new": 0.90, "old": 0.85}


def gain(patients, rng, size):
    x, y, patient = ag.draw_ordinal(
        MONITORS, patients, levels=4, rows=8, icc=0.5, correlation=0.5, size=size, rng=rng
    )
    return ag.compare_paired(x, y, cluster=patient).differences["new", "old"]


if __name__ == "__main__":
    pilot = gain(50_000, 0, None)
    print("aim   patients  simulated power")
    for aim in (0.5, 0.8, 0.9):
        patients = ag.sample_size(pilot, power=aim, truth=0.05)
        study = ag.simulate(partial(gain, patients), 10_000, null=0, rng=1)
        power, error = study.rejection_rate, study.mcse["rejection_rate"]
        print(f"{aim:.2f}  {patients:8}  {power:.3f} +/- {error:.3f}")
