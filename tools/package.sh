# Leaves a wheel and a conda channel in build/dist. Nothing is compiled twice: the conda package installs the
# usual build, and the wheel's build has the same flags and depth, so ccache has all of its objects.
set -euo pipefail
source tools/common.sh

tools=$(realpath -m build/package-env)
dist=$root/build/dist
make_env "$root/tools/package-environment.yml" "$tools"
build upriver_cli upriver_python
rm -rf "$dist" build/wheel

python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir build/wheel/plain . \
  -Cbuild-dir=build/wheel -Ccmake.args="--preset=$preset"
export PATH=$tools/bin:$PATH
python tools/repair_wheel.py build/wheel/plain/*.whl "$dist"

python tools/conda_recipe.py "$build_dir" >build/wheel/recipe.yaml
rattler-build build --quiet --recipe build/wheel/recipe.yaml --output-dir "$dist/conda" --channel conda-forge \
  --test skip --package-format conda:10 2>build/wheel/conda.log || die "$(cat build/wheel/conda.log)"
chmod -R a+rX "$dist"
find "$dist" -name '*.whl' -o -name '*.conda'
