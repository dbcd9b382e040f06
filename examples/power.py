"""How many patients does it take to tell two monitors apart? All data are simulated."""

from functools import partial

import numpy as np
from scipy.special import ndtr

import agreement as ag

LEVELS, READINGS = 4, 8
NOISE = {"new": 0.8, "old": 1.1}


def trial(patients, rng, size):
    depth = rng.integers(0, LEVELS, (size, patients * READINGS))
    patient = np.arange(patients).repeat(READINGS)

    def monitor(noise):
        # Half of a monitor's error variance is an offset that stays with the patient.
        errors = rng.normal(size=(size, patients))[:, patient] + rng.normal(size=depth.shape)
        return depth + noise * errors / np.sqrt(2)

    monitors = {name: monitor(noise) for name, noise in NOISE.items()}
    return ag.compare_paired(monitors, depth, cluster=patient).differences["new", "old"]


def true_pk(noise):
    low, high = np.triu_indices(LEVELS, 1)
    return ndtr((high - low) / (noise * np.sqrt(2))).mean()


if __name__ == "__main__":
    truth = true_pk(NOISE["new"]) - true_pk(NOISE["old"])
    print(f"The true difference in P_K is {truth:.3f}, with {READINGS} readings a patient.")
    print("patients  power")
    for patients in (10, 20, 30, 40, 60, 80):
        study = ag.simulate(partial(trial, patients), 5000, truth=truth, null=0, rng=1)
        print(f"{patients:8}  {study.rejection_rate:.3f} +/- {study.mcse['rejection_rate']:.3f}")
