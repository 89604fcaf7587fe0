# What `./dev package` needs besides the main environment.
name: upriver-package
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.11.*  # Older than the stable ABI that nanobind needs, so it gets a wheel of its own.
  - nanobind >=2.12,<3
  - scikit-build-core
  - pip
  - auditwheel 6.*
  - patchelf
  - wheel
  - rattler-build
