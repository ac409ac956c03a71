name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  MAZE_REQUIRE_D3: "1"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install stable --profile minimal
      - run: cargo test --locked --no-fail-fast
