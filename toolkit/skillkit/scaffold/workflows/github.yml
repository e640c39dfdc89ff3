# Written by `skillkit init --ci github`, which never changes it again.
#
# The workflow's own token can't read other private repositories, and a pull request that it opens starts no checks.
# For either, add a token as the secret SKILLKIT_CI_TOKEN.
name: Skills

on:
  pull_request:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  # What pip installs skillkit from. The package of that name in the public index is somebody else's.
  SKILLKIT_SOURCE: __SOURCE__

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install skillkit
        env:
          GH_TOKEN: ${{ secrets.SKILLKIT_CI_TOKEN || github.token }}
        run: |
          git config --global "credential.$GITHUB_SERVER_URL.helper" \
            "!f() { echo username=x-access-token; echo \"password=\$GH_TOKEN\"; }; f"
          python -m pip install "${SKILLKIT_SOURCE:?set the Actions variable SKILLKIT_SOURCE to where pip finds skillkit}"
      - run: skillkit check --format github
      - run: skillkit status --check

  sync:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: skillkit-sync
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install skillkit
        env:
          GH_TOKEN: ${{ secrets.SKILLKIT_CI_TOKEN || github.token }}
        run: |
          git config --global "credential.$GITHUB_SERVER_URL.helper" \
            "!f() { echo username=x-access-token; echo \"password=\$GH_TOKEN\"; }; f"
          python -m pip install "${SKILLKIT_SOURCE:?set the Actions variable SKILLKIT_SOURCE to where pip finds skillkit}"
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ secrets.SKILLKIT_CI_TOKEN || github.token }}
        run: |
          export GH_HOST="${GITHUB_SERVER_URL#https://}" GH_ENTERPRISE_TOKEN="$GH_TOKEN"
          skillkit fleet sync . --pr
