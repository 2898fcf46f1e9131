# Runs the tests natively on each platform.
name: tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The tests name the packages of Debian 12.
    container: rust:1.95-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: tests/system/install-packages
      - run: .ci/run

  windows:
    strategy:
      fail-fast: false
      matrix:
        toolchain: [1.95-x86_64-pc-windows-gnu, 1.95-x86_64-pc-windows-msvc]
    runs-on: windows-2025
    timeout-minutes: 40
    env:
      RUSTUP_TOOLCHAIN: ${{ matrix.toolchain }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install ${{ matrix.toolchain }} --profile minimal --component clippy
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked
      - run: cargo run --locked --example random -- --seconds 60 --sample 4
      - run: cargo run --locked -- demo
