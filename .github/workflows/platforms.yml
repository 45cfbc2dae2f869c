# On each system: the real scheduler lands a change, the real agent CLIs work in the real sandbox,
# and the tests run.
name: platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  scheduler:
    name: ${{ matrix.scheduler }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, scheduler: launchd }
          - { os: windows-latest, scheduler: schtasks }
          - { os: ubuntu-latest, scheduler: systemd }
          - { os: ubuntu-latest, scheduler: cron }
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Put the commit on a branch, for the installer to follow
        run: git switch -C under-test
      - name: Start the user's systemd
        if: matrix.scheduler == 'systemd'
        run: |
          sudo loginctl enable-linger "$USER"
          sudo systemctl start "user@$(id -u).service"
          echo "XDG_RUNTIME_DIR=/run/user/$(id -u)" >>"$GITHUB_ENV"
      - name: Start cron
        if: matrix.scheduler == 'cron'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq cron
          sudo systemctl start cron
      - name: Install with install.sh
        if: runner.os != 'Windows'
        run: sh install.sh --no-loop
      - name: Install with install.ps1, under the PowerShell that Windows ships
        if: runner.os == 'Windows'
        shell: powershell
        run: .\install.ps1 -NoLoop
      - name: Wait for a scheduled tick to land
        run: python scripts/try_scheduler.py ${{ matrix.scheduler }}

  proof:
    name: agents under ${{ matrix.sandbox }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, sandbox: sandbox-exec }
          - { os: ubuntu-24.04, sandbox: Landlock }
          - { os: ubuntu-24.04, sandbox: bubblewrap }
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install bubblewrap, with the profile that the doctor advises
        if: matrix.sandbox == 'bubblewrap'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' |
            sudo tee /etc/apparmor.d/bwrap
          sudo apparmor_parser -r /etc/apparmor.d/bwrap
      - name: Install Automaton and the agents
        run: |
          git switch -C under-test
          sh install.sh --no-loop
          sh scripts/install_agents.sh claude codex pi opencode gemini
          printf '%s\n' "$PWD"/.agents/*/node_modules/.bin >>"$GITHUB_PATH"
      - name: Have each run a command and make an edit
        run: python scripts/try_agent.py ${{ matrix.sandbox }} claude codex pi opencode gemini

  tests:
    name: tests on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, ubuntu-24.04]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install bubblewrap, and let the tests make namespaces of their own
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sh scripts/install_agents.sh claude codex
      - name: Run the tests, and skip those that need root or another system's programs
        run: |
          git switch -C under-test
          env -u CI sh scripts/test.sh -q -rs
