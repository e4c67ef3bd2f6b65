name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The tests use Debian 12's packages. The sandbox and Podman need to make namespaces.
    container:
      image: debian:12
      options: --privileged --init --volume /var/lib/containers
    steps:
      - run: apt-get update -qq && apt-get install -qq -y git curl bzip2 ca-certificates
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: The sandbox's self-test, and a whole run in it
        run: make demo
      - name: The gate and git, under Seatbelt
        run: |
          make lint
          .venv/bin/pytest -q -n auto tests/sandbox/kinds/test_seatbelt.py tests/gate/test_caveats.py tests/gate/test_hooks.py tests/run/test_git.py
