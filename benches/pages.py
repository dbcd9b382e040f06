"""Writes measured tables into the docs."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def table(heading, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


def publish(page, name, text):
    """Print `text`, and put it between the page's two comments of that name."""
    print(f"\n{text}", flush=True)
    path, marker = DOCS / page, f"<!-- {name} -->"
    before, _, after = re.split(re.escape(marker), path.read_text(encoding="utf-8"))
    path.write_text(f"{before}{marker}\n{text}\n{marker}{after}", encoding="utf-8")
