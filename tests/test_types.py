"""What a user's type checker accepts and rejects."""

import re

import pytest

api = pytest.importorskip("mypy.api")

PROGRAM = """\
import agreement as ag
x, y = [1.5, None, 2], [0, 1, 1]
result = ag.pk(x, y, cluster=["a", "b", "b"], nan_policy="omit", rng=1)
result.confidence_interval(method="logit"), result.test(alternative="greater")
ag.compare_paired({"a": x}, y).results["a"].kim_d
ag.compare_paired({"a": x}, y, measure="bsa").results["a"].ties
ag.compare_paired({"a": x}, y, measure="bsa").results["a"].kim_d  # wrong
ag.compare_paired({"a": x}, y, adjust="hlom")  # wrong
result.confidence_interval(method="logti")  # wrong
result.test(alternative="grater")  # wrong
ag.bsa(x, y, direction="down")  # wrong
ag.pk_table([[1]], outcome="row")  # wrong
"""


def test_mypy_rejects_just_the_wrong_lines(tmp_path):
    (path := tmp_path / "program.py").write_text(PROGRAM)
    report = api.run(["--strict", str(path)])[0]
    rejected = {int(line) for line in re.findall(r"program.py:(\d+): error", report)}
    assert rejected == {at for at, line in enumerate(PROGRAM.splitlines(), 1) if "wrong" in line}
