# Everything that builds, tests and lints upriver. `./dev` creates this environment.
name: upriver
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - cxx-compiler
  - gxx 15.*
  - cmake >=3.28
  - ninja
  - ccache
  - mold
  - nodejs 22.*  # Builds the pages in web/.
  # Libraries. Arrow 23 is the newest that solves together with the GCS headers.
  - libarrow 23.0.1.*
  - libarrow-compute 23.0.1.*
  - libparquet 23.0.1.*
  - libduckdb 1.5.1.*
  - simdjson 4.6.*
  - nlohmann_json
  - croaring 4.7.*
  - aws-sdk-cpp
  - azure-storage-blobs-cpp
  - azure-identity-cpp
  - libgoogle-cloud-storage-devel 3.3.*
  - libcurl
  - libthrift
  - thrift-compiler
  - libboost-headers  # Thrift's headers include them.
  - cli11
  - cpp-httplib 0.43.*
  - libedit
  - libiconv
  - libutf8proc
  - zlib
  - tzdata
  # Python
  - python 3.12.*
  - pyarrow-core 23.0.1.*
  - nanobind
  - scikit-build-core
  - pip
  - pandas
  - polars
  # Checks
  - gtest
  - pytest
  - pytest-xdist
  - clang-22  # Its built-in headers, which clang-tidy needs.
  - clang-tools 22.*
  - ruff
  - mypy
