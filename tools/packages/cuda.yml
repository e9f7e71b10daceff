# The CUDA toolkit, which joins the packages of environment.yml.
channels:
  - conda-forge
dependencies:
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-cudart-dev
  - cuda-cccl
  - cuda-nvtx-dev
