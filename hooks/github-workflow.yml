# For a forge that runs no pre-receive hook. Copy it to .github/workflows/ in the index, and set the repository variable
# HANDOFF_GIT_URL to the git URL of handoff. It reports an invalid entry after the push; readers pass over it anyway.
name: Validate the index
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: validate
  cancel-in-progress: true
jobs:
  validate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx run --spec "git+$HANDOFF_GIT_URL" handoff validate .
        env:
          HANDOFF_GIT_URL: ${{ vars.HANDOFF_GIT_URL }}
