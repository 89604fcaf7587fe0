# What `./dev package` needs besides the main environment.
name: upriver-package
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.12.*
  - auditwheel 6.*
  - patchelf
  - wheel
  - rattler-build
