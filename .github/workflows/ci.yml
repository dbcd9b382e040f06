name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          components: clippy, rustfmt
      - run: .ci/run

  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      EXAMPLE: python -m pip install dist/*.whl pandas && python -X utf8 -m doctest README.md
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          args: --release --locked --out dist
          manylinux: ${{ endsWith(matrix.target, 'musl') && 'musllinux_1_2' || 'auto' }}
          rust-toolchain: "1.95.0"
      - name: Run the README's example on the wheel
        if: ${{ !endsWith(matrix.target, 'musl') }}
        shell: bash
        run: bash -c "$EXAMPLE"
      - name: Run it under musl
        if: endsWith(matrix.target, 'musl')
        run: docker run --rm --volume "$PWD:/checkout" --workdir /checkout python:3.11-alpine sh -c "$EXAMPLE"
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.target }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          rust-toolchain: "1.95.0"
      - name: Build the sdist, and run the README's example
        run: |
          python -m pip install dist/*.tar.gz pandas
          python -m doctest README.md
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist
