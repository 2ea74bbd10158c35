"""The recipes of docs/ci.md. Their commands are run in a shell, as each service would."""

import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml
from helpers import ROOT, RUNS, command, imported_card

GITHUB, GITLAB = ((ROOT / f"examples/ci/{name}.yml").read_text("utf-8") for name in ("github", "gitlab"))


def github_job(name):
    job = yaml.safe_load(GITHUB)["jobs"][name]
    script = [step["run"] for step in job["steps"] if "run" in step and step["name"] != "Install"]
    kept = [path for step in job["steps"] if "upload" in step.get("uses", "") for path in step["with"]["path"].split()]
    return script, job.get("env", {}), kept


def gitlab_job(name):
    job = yaml.safe_load(GITLAB)[name]
    artifacts = job.get("artifacts", {})
    return (
        job["script"],
        job.get("variables", {}),
        [*artifacts.get("paths", []), *artifacts.get("reports", {}).values()],
    )


def run_job(folder, script, variables, audit=f'"{sys.executable}" -m audit "$@"'):
    lines = [f"audit() {{ {audit}; }}", *script]
    environment = os.environ | variables | {"GITHUB_STEP_SUMMARY": "step-summary.md", "PYTHONPATH": str(ROOT)}
    return subprocess.run(["bash", "-e", "-c", "\n".join(lines)], cwd=folder, env=environment, check=False).returncode


@pytest.mark.parametrize("job", [github_job, gitlab_job])
@pytest.mark.slow
def test_a_fail_is_published_and_the_gate_waits_for_a_decision(tmp_path, job):
    imported_card(tmp_path, RUNS, stop_rule__min_gain=0.5).rename(tmp_path / "lookup.yaml")
    script, variables, kept = job("audit")
    assert run_job(tmp_path, script, variables) == 0
    files = [file for name in kept for file in (tmp_path / name, *(tmp_path / name).rglob("*")) if file.is_file()]
    assert [file.read_bytes()[:4] for file in files if file.name == "report.pdf"] == [b"%PDF"]
    assert ElementTree.parse(next(file for file in files if file.suffix == ".xml")).find(".//failure") is not None
    if job is github_job:
        assert "FAIL" in (tmp_path / "step-summary.md").read_text("utf-8")
    assert run_job(tmp_path, *job("gate")[:2]) == 1
    decision = [
        "imported",
        "--out",
        tmp_path / "reports",
        "--choice",
        "causal",
        "--by",
        "The board",
        "--why",
        "No gain.",
    ]
    assert command("decide", *decision) == 0 and run_job(tmp_path, *job("gate")[:2]) == 0


@pytest.mark.parametrize("job", [github_job, gitlab_job])
def test_only_a_result_leaves_the_job_green(tmp_path, job):
    assert run_job(tmp_path, *job("audit")[:2], "return 1") != 0  # As Python exits where it finds no package.
    (tmp_path / "summary.md").touch()
    (tmp_path / "gates.xml").write_text("<testsuites/>")
    green = [code for code in (0, 1, 2, 3, 4, 5, 137) if run_job(tmp_path, *job("audit")[:2], f"return {code}") == 0]
    assert green == [0, 1, 3]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed.")
def test_the_github_recipe_passes_actionlint():
    done = subprocess.run(["actionlint", "-"], input=GITHUB, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
