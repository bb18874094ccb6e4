name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  draft:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write # to create the release
    steps:
      - name: Create a draft release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes

  binaries:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    permissions:
      contents: write # to attach the archive
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install --profile minimal --no-self-update "$RUSTUP_TOOLCHAIN"
      - name: Build, and run the main job once
        run: cargo run --release --locked -- rate --demo --ablation
      - name: Pack the binary with its completions
        run: |
          name="openclaw-bench-$GITHUB_REF_NAME-$(rustc --print host-tuple)"
          binary=target/release/openclaw-bench
          [ "$RUNNER_OS" != Windows ] || binary+=.exe
          mkdir -p "$name/completions"
          cp "$binary" README.md LICENSE "$name"
          for shell in bash zsh fish powershell; do
            "$binary" completions "$shell" >"$name/completions/openclaw-bench.$shell"
          done
          tar -czf "$name.tar.gz" "$name"
      - name: Attach it to the draft
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release upload "$GITHUB_REF_NAME" openclaw-bench-*.tar.gz --repo "$GITHUB_REPOSITORY"
