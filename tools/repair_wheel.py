"""Make a wheel that carries every library that it needs.

Usage: repair_wheel.py WHEEL OUTPUT_FOLDER

auditwheel copies libraries in and renames them. Three things are done for it first:
- It takes libstdc++ for the system's, but ours is newer than most systems'. Renamed, it is copied too.
- The loader shares GNU_UNIQUE symbols across a process whatever library they are in, which would mix our
  libstdc++, Arrow and DuckDB with those of other wheels. They become ordinary weak symbols.
- libduckdb is loaded by name, from beside libarrow, so nothing shows that it is needed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

LIBRARIES = Path(os.environ["CONDA_PREFIX"]) / "lib"
SYSTEM_NAME, OWN_NAME = "libstdc++.so.6", "libstdcxx.so.6"
GNU_UNIQUE, WEAK = 10, 2


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_by(binary: Path) -> set[str]:
    """The environment's libraries that it loads, directly or not."""
    return {name for name in re.findall(r"(\S+) =>", run("ldd", binary)) if (LIBRARIES / name).exists()}


def glibc_needed(binary: Path) -> int:
    """The minor number of the newest glibc whose symbols it uses."""
    with binary.open("rb") as file:
        needs = ELFFile(file).get_section_by_name(".gnu.version_r")
        names = (
            " ".join(need.name for _, of_library in needs.iter_versions() for need in of_library)
            if needs
            else ""
        )
    return max(map(int, re.findall(r"GLIBC_2\.(\d+)", names)), default=0)


def isolate(binary: Path, search_path: str) -> None:
    with binary.open("r+b") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym")
        table = bytearray(symbols.data())
        for at in range(4, len(table), symbols["sh_entsize"]):  # Each st_info of a 64-bit file.
            if table[at] >> 4 == GNU_UNIQUE:
                table[at] = WEAK << 4 | table[at] & 15
        file.seek(symbols["sh_offset"])
        file.write(table)
    run("patchelf", "--replace-needed", SYSTEM_NAME, OWN_NAME, binary)
    run("patchelf", "--force-rpath", "--set-rpath", search_path, binary)


def main(wheel: Path, output: Path, work: Path) -> None:
    content, copies = work / "content", work / "copies"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(content)
    (content / "upriver/bin/upriver").chmod(0o755)
    (content / "upriver.libs").mkdir()
    shutil.copy(LIBRARIES / "libduckdb.so", content / "upriver.libs")
    own = [*content.rglob("*.so"), content / "upriver/bin/upriver"]

    copies.mkdir()
    for name in {name for binary in own for name in needed_by(binary)}:
        copy = copies / name.replace(SYSTEM_NAME, OWN_NAME)
        shutil.copy(LIBRARIES / name, copy)
        isolate(copy, "$ORIGIN")
    run("patchelf", "--set-soname", OWN_NAME, copies / OWN_NAME)
    for binary in own:
        isolate(binary, f"$ORIGIN/{os.path.relpath(content / 'upriver/lib', binary.parent)}:{copies}")

    # auditwheel would count the versions of our own libstdc++ against the system's, and ask for a later one.
    glibc = max(map(glibc_needed, [*own, *copies.iterdir()]))
    [about] = content.glob("*.dist-info/WHEEL")
    about.write_text(about.read_text().replace("-linux_", f"-manylinux_2_{glibc}_"))
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", work, content)
    # The toolchain's start-up code asks for x86-64-v2, as Arrow does. No wheel tag can say so.
    run(
        "auditwheel",
        "repair",
        "--disable-isa-ext-check",
        "--no-update-tags",
        "--wheel-dir",
        output,
        *work.glob("*.whl"),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
