# What building and testing pinpoly needs. `./dev` creates this environment on first use.
name: pinpoly
channels:
  - conda-forge
dependencies:
  # Toolchain
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-cudart-dev
  - cuda-cccl
  - cuda-nvtx-dev
  - gxx_linux-64=14
  - cmake
  - ninja
  # Libraries
  - libgdal-core>=3.11
  - libgdal-arrow-parquet
  - proj
  - zlib
  - zstd
  - libiconv
  - libutf8proc
  - libarrow>=21
  - libparquet
  - laszip
  - cli11>=2.6
  - spdlog>=1.15
  - fmt
  - tbb-devel
  - libhwy>=1.2
  - fast_float
  - nlohmann_json
  - geos
  # Tests and their oracles
  - gtest
  - gmp
  - python=3.12
  - pytest
  - pytest-xdist
  - laspy
  - lazrs-python
  - geopandas-base
  - pyogrio
  - pyproj
  - pyarrow-core
  - python-duckdb
  - libpdal-core
  # Linters, and the fuzzer's compiler
  - clang-tools=22.1
  - clangxx=22.1
  - compiler-rt=22.1
  - ruff
  - mypy
  - shellcheck
