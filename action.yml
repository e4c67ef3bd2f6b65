name: Remit check
description: Puts a pull request through Remit's gate, in a sandbox and with no model, and writes the job summary.

inputs:
  checks:
    description: Commands that must pass, one a line. By default those of the target's remit.toml, or detected.
    default: ""
  scope:
    description: Globs for what may change, one a line. By default everything.
    default: ""
  deny:
    description: Globs for what may not change, one a line.
    default: ""
  allow:
    description: Actions to grant, such as edit_tests, with spaces, commas or line breaks between them.
    default: ""
  strict:
    description: With true, a caveat fails the check.
    default: "false"
  token:
    description: Fetches the history that the checkout lacks. It is not stored, and only that step has it.
    default: ${{ github.token }}

outputs:
  summary:
    description: The path of a file with the summary, in Markdown.
    value: ${{ steps.check.outputs.summary }}

# No expression is written into a script.
# No step runs in the pull request's folder, where Python would import its files.
runs:
  using: composite
  steps:
    - name: Refuse an unsafe workflow
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        refuse() { echo "::error title=Remit check::$1"; exit 2; }
        if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
          refuse "It runs on pull_request only. On $GITHUB_EVENT_NAME, a stranger's code could run in a job that has your secrets."
        fi
        if [ "$RUNNER_OS" != Linux ]; then
          refuse "It needs a Linux runner, such as ubuntu-24.04."
        fi
        if [ ! -e "$GITHUB_WORKSPACE/.git" ]; then
          refuse "There is no checkout. Add actions/checkout before this step, with persist-credentials: false."
        fi
        if [ "$(git -C "$GITHUB_ACTION_PATH" rev-parse --show-toplevel 2>/dev/null)" -ef "$GITHUB_WORKSPACE" ]; then
          refuse "This copy of Remit is part of the pull request, which could change it. Use one from another repository."
        fi

    - name: Fetch both sides
      id: commits
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        TARGET_SHA: ${{ github.event.pull_request.base.sha }}
        CHANGE_SHA: ${{ github.event.pull_request.head.sha }}
        TOKEN: ${{ inputs.token }}
      run: |
        repo() { git -C "$GITHUB_WORKSPACE" "$@"; }
        fetch() {
          # The empty value drops a header that actions/checkout kept, since GitHub refuses two.
          local key="http.$GITHUB_SERVER_URL/.extraheader" login
          login=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)
          GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=$key GIT_CONFIG_VALUE_0='' \
            GIT_CONFIG_KEY_1=$key GIT_CONFIG_VALUE_1=${TOKEN:+"Authorization: basic $login"} \
            repo fetch --quiet --no-tags --no-recurse-submodules "$@" origin "$TARGET_SHA" "$CHANGE_SHA" "$GITHUB_SHA"
        }
        if [ "$(repo rev-parse --is-shallow-repository)" = true ]; then
          fetch --unshallow
        elif ! repo rev-list --quiet --no-walk "$TARGET_SHA" "$CHANGE_SHA" "$GITHUB_SHA" -- 2>/dev/null; then
          fetch
        fi
        # The event's base can be out of date. GitHub's own merge has the target's tip as its first parent.
        if [ "$(repo rev-parse -q --verify "$GITHUB_SHA^2")" = "$CHANGE_SHA" ]; then
          TARGET_SHA=$(repo rev-parse "$GITHUB_SHA^1")
        fi
        echo "target=$TARGET_SHA" >>"$GITHUB_OUTPUT"

    - name: Install Remit
      id: install
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        # It stays off PATH, so the project's tests keep the Python that the workflow chose.
        folder=$(mktemp -d "$RUNNER_TEMP/remit.XXXXXX")
        for python in python3 /usr/bin/python3 "$RUNNER_TOOL_CACHE"/Python/3.*/*/bin/python3 ""; do
          "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done
        if [ -z "$python" ]; then
          echo "::error title=Remit check::It needs Python 3.11 or later. Add actions/setup-python before this step."
          exit 2
        fi
        "$python" -I -m venv "$folder/venv"
        "$folder/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile "$GITHUB_ACTION_PATH"
        echo "folder=$folder" >>"$GITHUB_OUTPUT"

    - name: Set up the sandbox
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        FOLDER: ${{ steps.install.outputs.folder }}
        REMIT_HOME: ${{ steps.install.outputs.folder }}/home
      run: |
        as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }
        works() { "$FOLDER/venv/bin/remit" doctor --sandbox-only; }
        if ! command -v bwrap >/dev/null && command -v apt-get >/dev/null; then
          as_root apt-get update -qq
          as_root apt-get install -qq -y bubblewrap >/dev/null
        fi
        works >/dev/null && exit
        # Ubuntu 24.04 gives user namespaces only to programs whose AppArmor profile allows them.
        if [ "$(sysctl -n kernel.apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
          echo "abi <abi/4.0>, profile bwrap $(realpath "$(command -v bwrap)") flags=(unconfined) { userns, }" |
            as_root apparmor_parser --replace --skip-cache
        fi
        works

    - name: Check the pull request
      id: check
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        FOLDER: ${{ steps.install.outputs.folder }}
        REMIT_HOME: ${{ steps.install.outputs.folder }}/home
        TARGET_SHA: ${{ steps.commits.outputs.target }}
        CHANGE_SHA: ${{ github.event.pull_request.head.sha }}
        CHECKS: ${{ inputs.checks }}
        SCOPE: ${{ inputs.scope }}
        DENY: ${{ inputs.deny }}
        ALLOW: ${{ inputs.allow }}
        STRICT: ${{ inputs.strict }}
      run: |
        options=(--repo "$GITHUB_WORKSPACE" --target "$TARGET_SHA" --untrusted --markdown)
        add() { while read -r value; do if [ -n "$value" ]; then options+=("$1=$value"); fi; done <<<"$2"; }
        add --check "$CHECKS"
        add --scope "$SCOPE"
        add --deny "$DENY"
        add --allow "${ALLOW//[ ,]/$'\n'}"
        case $STRICT in
          true) options+=(--strict) ;;
          false) ;;
          *) echo "::error title=Remit check::strict must be true or false."; exit 2 ;;
        esac
        echo "summary=$FOLDER/summary.md" >>"$GITHUB_OUTPUT"

        # The log quotes a stranger's text. It shares one stream with the two markers, which keeps their order.
        marker=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$marker"
        status=0
        { "$FOLDER/venv/bin/remit" check "$CHANGE_SHA" "${options[@]}" >"$FOLDER/summary.md"; } 2>&1 || status=$?
        printf '\n::%s::\n' "$marker"
        cat "$FOLDER/summary.md" >>"$GITHUB_STEP_SUMMARY"
        exit "$status"
