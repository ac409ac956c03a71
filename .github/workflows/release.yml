name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  MAZE_REQUIRE_D3: "1"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, portable: --zig --compatibility manylinux2014 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, portable: --zig --compatibility manylinux2014 }
          - { os: macos-15, target: aarch64-apple-darwin, portable: "" }
          - { os: macos-15-intel, target: x86_64-apple-darwin, portable: "" }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build the wheel
        run: |
          rustup toolchain install stable --profile minimal
          pip install 'maturin[zig]>=1.9,<2'
          maturin build --release --locked --target ${{ matrix.target }} ${{ matrix.portable }} --out dist
      - name: Try it
        run: |
          pip install --no-index dist/*.whl
          test "v$(maze --version | cut -d ' ' -f 2)" = "$GITHUB_REF_NAME"
          maze demo "$RUNNER_TEMP/demo"
      - name: Pack the binary with its manual and completions
        run: |
          mkdir package
          cp "$(command -v maze)" LICENSE package/
          maze man > package/maze.1
          for shell in bash fish zsh; do maze completions "$shell" > "package/maze.$shell"; done
          tar -czf "dist/maze-${{ matrix.target }}.tar.gz" -C package .
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    # A platform that fails to build does not hold back the others.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
          path: dist
      - name: Attach the files to a release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd dist
          sha256sum -- * > "$RUNNER_TEMP/SHA256SUMS"
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- * "$RUNNER_TEMP/SHA256SUMS"
