"""P_K behind an HTTP endpoint.

From this folder:
gunicorn service:app --preload --workers 2 --worker-class uvicorn_worker.UvicornWorker
"""

import numpy as np
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field

import agreement as ag

app = FastAPI()

# Loads SciPy once, before the workers are forked. It also starts our threads, which is safe.
ag.pk(np.arange(100_000), np.arange(100_000) % 3).confidence_interval()


class Study(BaseModel):
    indicator: list[float | None]
    outcome: list[float | None]
    cluster: list[str] | None = None
    n_resamples: int = Field(0, le=10_000)


# A plain `def` runs on a worker thread, and the computation releases the GIL.
@app.post("/pk")
def prediction_probability(study: Study):
    try:
        return ag.pk(**dict(study), rng=0).to_dict()
    except ag.InputError as error:
        raise HTTPException(422, str(error)) from error
