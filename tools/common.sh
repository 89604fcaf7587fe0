# Sourced by ./dev and the scripts beside this one: the environment and the build.
root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
preset=${UPRIVER_PRESET:-release}
build_dir=$root/build/$preset
export UPRIVER_BIN=$build_dir/bin/upriver

die() {
  printf 'dev: %s\n' "$@" >&2
  exit 1
}

# Prints a conda-compatible installer, fetching micromamba if the machine has none.
installer() {
  command -v micromamba || command -v mamba || command -v conda || {
    local program=$root/build/micromamba platform=linux-64
    [ "$(uname -m)" != aarch64 ] || platform=linux-aarch64
    if [ ! -x "$program" ]; then
      mkdir -p "$root/build"
      curl -fsSL -o "$program.part" \
        "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform" ||
        die "found no micromamba, mamba or conda, and could not download micromamba with curl." \
          "install one of the three, put it on PATH, and run this again."
      chmod +x "$program.part" && mv "$program.part" "$program"
    fi
    echo "$program"
  }
}

# make_env SPEC PREFIX: creates the conda environment unless it was already made from this SPEC.
# A second caller waits for the first.
make_env() {
  mkdir -p "$(dirname "$2")"
  (flock 7 && create_env "$@") 7>"$2.lock" || exit 1
}

create_env() {
  local spec=$1 prefix=$2 program
  cmp -s "$spec" "$prefix/.made-from.yml" && return
  program=$(installer) || exit 1
  echo "dev: creating $prefix from conda-forge; this takes a few minutes, once" >&2
  rm -rf "$prefix"
  case $program in
    *micromamba) "$program" create --yes --quiet --prefix "$prefix" --file "$spec" ;;
    *) CONDA_ALWAYS_YES=true "$program" env create --quiet --prefix "$prefix" --file "$spec" ;;
  esac >&2 </dev/null || die "could not create the environment from $spec; the installer's message is above."
  cp "$spec" "$prefix/.made-from.yml"
}

# Prints the prefix of the environment that makes packages, creating it if need be.
package_tools() {
  local prefix
  prefix=$(realpath -m "$root/build/package-env")
  make_env "$root/tools/package-environment.yml" "$prefix"
  echo "$prefix"
}

activate() {
  CONDA_PREFIX=$(realpath -m "$root/build/env")
  make_env "$root/environment.yml" "$CONDA_PREFIX"
  export CONDA_PREFIX PATH=$CONDA_PREFIX/bin:$PATH CCACHE_BASEDIR=$root CCACHE_COMPILERCHECK=content
  export PYTHONPATH=$build_dir/lib/python/site-packages${PYTHONPATH:+:$PYTHONPATH}
}

configure() {
  [ -f "$build_dir/build.ninja" ] || cmake -S "$root" --preset "$preset" --log-level=WARNING -Wno-author >&2
}

# build TARGET...
build() {
  configure && cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2
}

# Like build, but silent when there is nothing to do. The lock lets several `./dev run` start at once.
build_quietly() {
  mkdir -p "$build_dir"
  exec 9>"$build_dir/.lock" && flock 9
  if [ -x "$UPRIVER_BIN" ]; then
    local log
    log=$(build "$@" 2>&1 </dev/null) || die "$log"
  else
    echo "dev: building upriver; this takes a few minutes, once" >&2
    build "$@" </dev/null
  fi
}

# run_cpp_tests [GTEST_OPTION...]: runs the built C++ tests, a share of them on each core.
run_cpp_tests() {
  local shards
  shards=$(nproc)
  seq 0 $((shards - 1)) | xargs -P "$shards" -I {} env GTEST_TOTAL_SHARDS="$shards" GTEST_SHARD_INDEX={} \
    "$build_dir/bin/upriver_tests" --gtest_brief=1 "$@"
}
