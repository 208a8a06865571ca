# Python's linters, and what builds and tests the Python package. They have an environment of their
# own, since they lag behind the newest Python, which Meson takes.
channels:
  - conda-forge
dependencies:
  - mpi4py
  - mpich=4.3
  - mypy=1.20
  - nanobind
  - numpy
  - pytest
  - ruff
