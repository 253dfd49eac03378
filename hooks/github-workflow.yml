# For a forge that runs no pre-receive hook. Copy it to .github/workflows/ in the index, and set the repository variable
# HANDOFF_GIT_URL to the git URL of handoff. It reports an invalid entry once a day; readers pass over it anyway.
# Not at each push: a private repository pays a whole minute for each run, and a machine pushes hundreds of times a month.
name: Validate the index
on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  validate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: pipx run --spec "git+$HANDOFF_GIT_URL" handoff validate .
        env:
          HANDOFF_GIT_URL: ${{ vars.HANDOFF_GIT_URL }}
