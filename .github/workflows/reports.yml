name: Reports

# No paths filter: with one, a required check stays pending for ever on other pull requests.
on:
  pull_request:
  # Pull requests can read the default branch's cache, but not one another's, so this fills it.
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # Side by side, so that Cargo finds none of the pull request's configuration above the trusted checkout.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.base.sha || github.sha }}
          path: trusted
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: proposed
          fetch-depth: 2
          persist-credentials: false
      # The self-repository syntax would run the pull request's own copy of the action.
      - uses: ./trusted/.github/actions/validate-reports # zizmor: ignore[self-repository]
        with:
          path: proposed
