# This workflow has never been run. docs/engines.md says what is known about these platforms.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: swift --version
      - run: swift build --build-tests
      - run: swift test --skip-build
      - name: Run the samples that have a server of their own
        run: |
          for name in Decorators RequestTypes Builder InjectedClient Todo; do
            swift run --package-path Samples "${name}Sample"
          done
      - name: Build for iOS
        run: xcodebuild build -scheme RunnelKit -destination generic/platform=iOS
