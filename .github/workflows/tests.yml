name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Drop the pins, to try the newest dependencies
        if: github.event_name == 'schedule'
        run: ": > constraints.txt"
      - name: Find the runner's Chrome
        run: |
          case "$RUNNER_OS" in
            macOS) echo "CHROMIUM=/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" ;;
            Windows) echo 'CHROMIUM=C:\Program Files\Google\Chrome\Application\chrome.exe' ;;
            *) echo "CHROMIUM=$(command -v google-chrome)" ;;
          esac >> "$GITHUB_ENV"
      - run: python tasks.py test

  site:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make lint
      - run: make test-slow ARGS=tests/tools/test_site.py
      - run: make site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  # To publish, choose GitHub Actions under Settings > Pages, and set the variable PUBLISH_SITE.
  publish:
    if: github.ref == 'refs/heads/main' && vars.PUBLISH_SITE != ''
    needs: [test, site]
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
