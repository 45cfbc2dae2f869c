name: Automaton
description: Judges a pull request by the base's tests, or runs one tick of a shared loop

inputs:
  command:
    description: Either judge or tick
    default: judge
  loop:
    description: The loop to tick, or whose seals, metric and guards judge the change
    default: ""
  base:
    description: For judge, the base. The default is the branch that the pull request is for
    default: ""
  same-behaviour:
    description: For judge, whether to look for a difference that the tests miss
    default: "false"
  token:
    description: For tick, the token with which it pushes and opens pull requests
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
      run: |
        case $COMMAND in
          judge | tick) ;;
          *) echo "The input command has to be judge or tick." >&2; exit 2 ;;
        esac

    - name: Get the sandbox working
      shell: bash
      run: |
        command -v bwrap || { sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap; }
        # Ubuntu's AppArmor keeps bubblewrap from making namespaces.
        bwrap --unshare-all --ro-bind / / true ||
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        bwrap --unshare-all --ro-bind / / true

    - name: Install Automaton
      shell: bash
      run: |
        # The checkout may be anybody's, and Python would load modules from it.
        cd "$RUNNER_TEMP"
        python3 -m venv automaton
        automaton/bin/pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Judge
      if: inputs.command == 'judge'
      shell: bash
      env:
        LOOP: ${{ inputs.loop }}
        BASE: ${{ inputs.base }}
        SAME_BEHAVIOUR: ${{ inputs.same-behaviour }}
      run: |
        if [ "$SAME_BEHAVIOUR" = true ]; then set -- --same-behaviour; fi
        "$RUNNER_TEMP/automaton/bin/automaton" --judge HEAD \
          ${LOOP:+"--loop=$LOOP"} ${BASE:+"--base=$BASE"} "$@"

    - name: Tick
      if: inputs.command == 'tick'
      shell: bash
      env:
        LOOP: ${{ inputs.loop }}
        GH_TOKEN: ${{ inputs.token }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        if [ "$GITHUB_REF $GITHUB_SHA" != "refs/heads/$DEFAULT_BRANCH $(git rev-parse HEAD)" ]; then
          echo "A loop is approved only as the default branch defines it. Run this there." >&2
          exit 1
        fi
        # shellcheck disable=SC2016
        git config --global "credential.$GITHUB_SERVER_URL.helper" \
          '!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f'
        automaton() { "$RUNNER_TEMP/automaton/bin/automaton" "$@"; }
        automaton --trust-loop "${LOOP:?Name the loop with the input loop.}" --yes --skip-checks
        if [ "$GITHUB_EVENT_NAME" = schedule ]; then set -- --scheduled; fi
        automaton --tick "$LOOP" "$@"
