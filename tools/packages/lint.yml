# The linters, and the fuzzer's compiler. They join the packages of test.yml.
channels:
  - conda-forge
dependencies:
  - clang-tools=22.1
  - clangxx=22.1
  - compiler-rt=22.1
  - ruff
  - mypy
  - shellcheck
