version: 1
runbook: copy-group
scenario: stopped-group
inputs: { group: billing, to: invoicing }
tests:
  - name: the new group gets every commit, and loses them in the undo
    approvals: { confirm: true }
    expect: { change: applied, report: ["Copied 6 commits of `billing` to `invoicing`"] }
    undo: { change: applied, report: ["removes the commit"] }

  - name: a group that runs is copied as of now
    scenario: healthy
    approvals: { confirm: true }
    expect: { change: applied, report: [these are its commits as of now] }

  - name: a group that runs is not overwritten
    events: [{ add_group: { group: invoicing, with: { topics: [orders], members: 1 } } }]
    expect: { exit: 4, change: none }

  - name: a group is not copied to itself
    inputs: { to: billing }
    expect: { exit: 2, change: none }
