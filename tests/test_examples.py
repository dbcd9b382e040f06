"""The scripts in examples/ run, and print what they should."""

import runpy
from pathlib import Path

import pytest


def lines_of(script, capsys):
    runpy.run_path(Path(__file__).parent.parent / "examples" / script, run_name="__main__")
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_the_papers_are_reproduced(capsys):
    lines = lines_of("reproduce_papers.py", capsys)
    assert [line[-2] for line in lines[2:9]] == [line[-1] for line in lines[2:9]]
    (first_kappa,) = (line for line in lines if line[:2] == ["20", "0.3"])
    assert float(first_kappa[3]) == pytest.approx(0.9305, abs=0.004)


def test_the_planned_sizes_have_their_power(capsys):
    aims, _, powers, *_ = zip(*lines_of("power.py", capsys)[1:], strict=True)
    assert list(map(float, powers)) == pytest.approx(list(map(float, aims)), abs=0.04)
