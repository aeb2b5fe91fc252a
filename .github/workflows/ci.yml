name: CI
on: [push, pull_request]
jobs:
  ci:
    runs-on: ubuntu-24.04
    container:
      image: golang:1.26-bookworm
      options: --privileged # the tests mount their simulated machines
      volumes: ["/tmp:/tmp"]
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install --yes bzip2 && git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - run: .ci/run
