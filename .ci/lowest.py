"""Print pip constraints that hold each requirement in pyproject.toml at its lower bound."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
extras = [line for lines in project["optional-dependencies"].values() for line in lines]
bounded = set()
for requirement in map(Requirement, project["dependencies"] + extras):
    for specifier in requirement.specifier:
        if specifier.operator == ">=" and (not requirement.marker or requirement.marker.evaluate()):
            bounded.add(requirement.name)
            print(f"{requirement.name}=={specifier.version}")
if unbounded := {Requirement(line).name for line in project["dependencies"]} - bounded:
    raise SystemExit(f"Give a lower bound in pyproject.toml to {', '.join(sorted(unbounded))}.")
