"""run_action.py TOKEN [INPUT=VALUE...]: runs the first step of action.yml with the variables that it declares."""

import os
import re
import sys
from pathlib import Path

import yaml  # type: ignore[import-untyped, unused-ignore]


def main(token: str, *given: str) -> None:
    action = yaml.safe_load(Path(os.environ["GITHUB_ACTION_PATH"], "action.yml").read_text())
    inputs = {name: about.get("default", "") for name, about in action["inputs"].items()}
    for name, value in (pair.split("=", 1) for pair in given):
        assert name in inputs, f"action.yml has no input {name}"
        inputs[name] = value
    context = {f"inputs.{name}": value for name, value in inputs.items()} | {
        "github.token": token,
        "github.action_repository": "lab/capiler",
        "github.event.pull_request.number": "7" if os.environ["GITHUB_EVENT_NAME"] == "pull_request" else "",
    }
    step = action["runs"]["steps"][0]
    assert "${{" not in step["run"], "an expression in shell text can run what a pull request wrote"
    for name, text in step["env"].items():
        os.environ[name] = re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)
    os.execvp("bash", ["bash", "-eo", "pipefail", "-c", step["run"]])


main(*sys.argv[1:])
