# Installs Automaton on each system, and waits for that system's own scheduler to land a change.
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
