# Puts a merge request through Remit's gate. Copy this job into .gitlab-ci.yml, or include the file.
# Set the variable REMIT_SOURCE to your copy of Remit, as pip names it: git+https://HOST/GROUP/remit.git@COMMIT
remit-check:
  image: python:3.12-bookworm # It must also have your project's toolchain.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  inherit:
    default: false # A default before_script would run the change's code outside the sandbox.
  needs: []
  variables:
    GIT_DEPTH: "0"
    REMIT_OPTIONS: "" # Such as --strict, or --allow edit_tests.
  script:
    - |
      set -euf
      # Away from the change's folder, where Python would import its files.
      cd "$(mktemp -d)"
      export REMIT_HOME="$PWD/home"
      python3 -I -m venv venv
      venv/bin/python -I -m pip install --quiet --disable-pip-version-check --no-compile \
        "${REMIT_SOURCE:?must name your copy of Remit}"
      if ! command -v bwrap >/dev/null; then
        apt-get update -qq
        apt-get install -qq -y bubblewrap >/dev/null
      fi
    - |
      repo() { git -C "$CI_PROJECT_DIR" "$@"; }
      if [ "$(repo rev-parse --is-shallow-repository)" = true ]; then
        repo fetch --quiet --no-tags --no-recurse-submodules --unshallow origin "$CI_COMMIT_SHA"
      fi
      # Only a merged results pipeline is given both ids. In a fork's pipeline, origin is the fork.
      change=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      target=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-}
      if [ -z "$target" ]; then
        remote=origin
        [ "$CI_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID" ] || remote=$CI_MERGE_REQUEST_PROJECT_URL.git
        if GIT_TERMINAL_PROMPT=0 repo fetch --quiet --no-tags --no-recurse-submodules \
          "$remote" "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"; then
          target=$(repo rev-parse FETCH_HEAD)
        else
          echo "The target's tip cannot be read from here, so the merge base stands in for it."
          target=$CI_MERGE_REQUEST_DIFF_BASE_SHA
        fi
      fi
    - |
      status=0
      # shellcheck disable=SC2086
      venv/bin/remit check "$change" --repo "$CI_PROJECT_DIR" --target "$target" --untrusted --markdown \
        $REMIT_OPTIONS >summary.md || status=$?
      # The change may have put a link or a folder there.
      rm -rf "$CI_PROJECT_DIR/remit-check.md"
      mv summary.md "$CI_PROJECT_DIR/remit-check.md"
      exit "$status"
  artifacts:
    when: always
    expose_as: Remit check
    paths: [remit-check.md]
