# This workflow has never been run. It should attach the packages to the release of a tag such as 0.2.0.
name: Release

on:
  push:
    tags: ['[0-9]+.[0-9]+.[0-9]+']

permissions:
  contents: write

jobs:
  package:
    runs-on: ubuntu-latest
    # The packages run on the system that they are built on, and on later ones.
    container: swift:6.3-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y --no-install-recommends binutils dpkg-dev xz-utils zlib1g-dev
      - run: .ci/package packages
      - name: Check that the tag is the version
        run: ls packages/runnel_"$GITHUB_REF_NAME"_*.deb
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: packages

  publish:
    needs: package
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" runnel* --verify-tag --notes 'CHANGELOG.md says what has changed.'
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
