"""Run clang-tidy on every compiled file, or, in a build of the `quick` preset, on those named.

Usage: tidy.py BUILD_DIR [FILE...]
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def compiler_arguments() -> list[str]:
    """Point clang at the headers of the GCC that builds the project."""
    search = subprocess.run(
        ["g++", "-E", "-v", "-x", "c++", os.devnull], capture_output=True, text=True, check=True
    ).stderr
    folders = search.split("#include <...> search starts here:")[1].split("End of search list.")[0].split()
    # GCC's own intrinsics headers do not parse as clang; clang brings its equivalents.
    wanted = [folder for folder in folders if not (Path(folder) / "stddef.h").exists()]
    flags = ["-nostdlibinc", "-Wno-unknown-warning-option", *(f"-idirafter{folder}" for folder in wanted)]
    library = [f"-isystem{folder}" for folder in wanted if "c++" in folder]
    return [f"--extra-arg={flag}" for flag in [*library, *(f for f in flags if "c++" not in f)]]


def main() -> int:
    build = Path(sys.argv[1])
    compiled = sorted({entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())})
    # Of the files under the build folder, only those that join several of our sources are ours.
    ours = [file for file in compiled if "/Unity/" in file or not Path(file).is_relative_to(build.absolute())]
    files = sys.argv[2:] or [file for file in ours if "/nanobind" not in file]
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", "-p", str(build), *compiler_arguments()]

    def passes(file: str) -> bool:
        result = subprocess.run([*command, file], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(not passed for passed in pool.map(passes, files))
    print(f"clang-tidy: {len(files)} files, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
