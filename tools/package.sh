# Leaves two wheels and a conda channel in build/dist. Nothing is compiled twice: the conda package installs the
# usual build, and the wheels' builds have the same flags and depth, so ccache has the library's objects.
# `./dev package wheel` stops after the wheel for Python 3.12 and later.
set -euo pipefail
source tools/common.sh

tools=$(package_tools)
dist=$root/build/dist
build upriver_cli upriver_python
rm -rf "$dist" build/wheel build/wheel-3.11

# wheel PREFIX FOLDER: builds in FOLDER for the Python of PREFIX.
wheel() {
  "$1/bin/python" -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$2/plain" . \
    -Cbuild-dir="$2" -Ccmake.args="--preset=$preset"
  PATH=$tools/bin:$PATH python tools/repair_wheel.py "$2"/plain/*.whl "$dist"
}
wheel "$CONDA_PREFIX" build/wheel
[ "${1:-}" != wheel ] || exit 0
wheel "$tools" build/wheel-3.11
export PATH=$tools/bin:$PATH

python tools/conda_recipe.py "$build_dir" >build/wheel/recipe.yaml
rattler-build build --quiet --recipe build/wheel/recipe.yaml --output-dir "$dist/conda" --channel conda-forge \
  --test skip --package-format conda:10 2>build/wheel/conda.log || die "$(cat build/wheel/conda.log)"
chmod -R a+rX "$dist"
find "$dist" -name '*.whl' -o -name '*.conda'
