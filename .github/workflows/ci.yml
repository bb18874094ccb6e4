name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# Each new release of Clippy finds new faults, so the version is raised on purpose.
env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install --profile minimal --component clippy,rustfmt --no-self-update "$RUSTUP_TOOLCHAIN"
      # Ubuntu keeps user namespaces from most programs, and Chromium's sandbox needs them.
      - name: Let Chromium start its sandbox
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install micromamba with the runner's conda
        run: |
          "$CONDA/bin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba
          sudo ln -s "$RUNNER_TEMP/mamba/bin/micromamba" /usr/local/bin/micromamba
      # The reference data is other people's and is not in this repository.
      - run: .ci/run --without-reference
