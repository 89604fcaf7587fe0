"""Print a rattler-build recipe that packages a finished build.

Usage: conda_recipe.py BUILD_DIR

It requires the packages that hold the libraries which the build links, at the versions that it linked.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

PREFIX = Path(os.environ["CONDA_PREFIX"])
# These keep working with what was linked against an older release.
COMPATIBLE = {"libgcc", "libstdcxx", "libzlib", "openssl", "libcurl", "libiconv"}
BINARIES = ("bin/upriver", "lib/libupriver.so")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def requirements(build: Path) -> list[str]:
    needed = "".join(output_of("patchelf", "--print-needed", build / file) for file in BINARIES)
    linked = {f"lib/{name}" for name in [*needed.split(), "libduckdb.so"]}
    packages = [json.loads(record.read_text()) for record in (PREFIX / "conda-meta").glob("*.json")]
    return sorted(
        f"{package['name']} {'>=' if package['name'] in COMPATIBLE else '=='}{package['version']}"
        for package in packages
        if linked.intersection(package["files"])
    )


def recipe(build: Path) -> object:
    [module] = PREFIX.glob("conda-meta/python-[0-9]*.json")
    python = ".".join(json.loads(module.read_text())["version"].split(".")[:2])
    install = shlex.join([str(PREFIX / "bin/cmake"), "--install", str(build)])
    return {
        "package": {"name": "upriver", "version": output_of(build / "bin/upriver", "--version").split()[1]},
        "build": {"script": f'{install} --prefix "$PREFIX"'},
        "requirements": {
            "run": [*requirements(build), f"python {python}.*", "pyarrow-core", "tzdata", "__glibc >=2.34"]
        },
        "about": {"summary": "Time travel for Delta Lake tables"},
    }


if __name__ == "__main__":
    print(json.dumps(recipe(Path(sys.argv[1]).resolve()), indent=2))
