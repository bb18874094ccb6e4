name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  RUSTUP_TOOLCHAIN: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  draft:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: The tag, the crate and the plugin have one version
        run: |
          grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          [ "v$(jq --raw-output .version src/plugin/package/package.json)" = "$GITHUB_REF_NAME" ]
      - name: Create a draft release, with the plugin's package
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" "$(node packaging/pack.mjs)" --draft --verify-tag --generate-notes

  binaries:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    permissions:
      contents: write # to attach the files
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install --profile minimal --no-self-update "$RUSTUP_TOOLCHAIN"
      - name: Build
        if: runner.os != 'Linux'
        run: cargo build --profile dist --locked
      # The runner's own glibc is too new for those two.
      - name: Build on Debian 12, and start the binary on Debian 12 and Ubuntu 22.04
        if: runner.os == 'Linux'
        run: |
          inside() { docker run --rm --user "$(id -u)" --volume "$PWD:/project" --workdir /project "$@"; }
          inside "rust:$RUSTUP_TOOLCHAIN-bookworm" cargo build --profile dist --locked
          inside debian:12-slim target/dist/openclaw-bench --version
          inside ubuntu:22.04 target/dist/openclaw-bench --version
      - name: Run the main job once, and pack the binary as an archive and for npm
        run: |
          name="openclaw-bench-$GITHUB_REF_NAME-$(rustc --print host-tuple)"
          binary=target/dist/openclaw-bench
          [ "$RUNNER_OS" != Windows ] || binary+=.exe
          "$binary" rate --demo --ablation
          mkdir -p "$name/completions"
          cp "$binary" README.md LICENSE "$name"
          for shell in bash zsh fish powershell; do
            "$binary" completions "$shell" >"$name/completions/openclaw-bench.$shell"
          done
          tar -czf "$name.tar.gz" "$name"
          # The Action takes its validator from this archive, and checks it against this hash.
          openssl sha256 -r "$name.tar.gz" >"$name.tar.gz.sha256"
          node packaging/pack.mjs "$binary"
      - name: Attach them to the draft
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release upload "$GITHUB_REF_NAME" openclaw-bench-*.tar.gz* openclaw-bench-*.tgz

  publish:
    needs: binaries
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: npm
    permissions:
      contents: write # to read the draft, and to make it public
      id-token: write # npm trusts this workflow, so no token is stored
    env:
      GH_REPO: ${{ github.repository }}
      GH_TOKEN: ${{ github.token }}
    steps:
      # The plugin goes last, so that nobody gets it without a binary. A second attempt skips what the first published.
      - name: Publish to npm
        run: |
          version=${GITHUB_REF_NAME#v}
          gh release download "$GITHUB_REF_NAME" --pattern '*.tgz'
          for tarball in openclaw-bench-{linux,darwin,win32}-*.tgz "openclaw-bench-$version.tgz"; do
            npm view "${tarball%"-$version.tgz"}@$version" version || npx --yes npm@11.19.1 publish "./$tarball"
          done
      - name: Make the release public
        run: gh release edit "$GITHUB_REF_NAME" --draft=false
