"""The package works away from its checkout."""

import json
import os
import site
import subprocess
import sys
import zipfile

from support.manual import ROOT


def test_the_demo_runs_from_a_wheel(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # -S keeps the editable install, which is a .pth file, off the path.
    path = os.pathsep.join([str(tmp_path / "site"), *site.getsitepackages()])
    demo = subprocess.run(
        [sys.executable, "-S", "-m", "ballpass.cli", "demo", "--json"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stderr
    report = json.loads(demo.stdout)
    assert report["mismatches"] == 0
    assert report["windows"] > 100
    assert report["integer"]["accuracy"] > 0.95
    assert "simulated, not measured" in demo.stderr
