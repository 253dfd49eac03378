# docs/platforms.md says what has been run where. A failure on macOS or Windows may be older than the change.
name: Checks
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash
jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # some tests run the first release, which they take from the history
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e '.[dev]'
      - name: Linters
        run: |
          ruff check .
          ruff format --check .
          mypy
          lint-imports
      - name: The wheel, in an environment of its own
        run: |
          python -m build --outdir "$RUNNER_TEMP/dist" .
          cd "$RUNNER_TEMP"
          python -m venv wheel
          source wheel/*/activate
          python -m pip install dist/*.whl
          export HANDOFF_HOME="$RUNNER_TEMP/home"
          handoff demo
          handoff report --agent doubao --title "From the wheel"
          handoff validate
          git -C "$HANDOFF_HOME/index.git" fsck --strict
      - name: Tests
        run: pytest
