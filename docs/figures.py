"""Runs the guide, and saves the plots that it makes."""

import doctest
from pathlib import Path

if __name__ == "__main__":
    docs, names = Path(__file__).parent, {}
    for example in doctest.DocTestParser().get_examples((docs / "guide.md").read_text("utf-8")):
        exec(example.source, names)
    for study in ("monitors", "power", "questionnaire", "readers"):
        names[f"{study}_plot"].figure.savefig(docs / f"guide-{study}.png", dpi=110)
