version: 1
runbook: delete-group
scenario: stopped-group
inputs: { group: billing }
tests:
  - name: the group is deleted, and the undo brings it back
    approvals: { confirm: true }
    expect: { change: applied, report: ["Deleted the group `billing`", has not read] }
    undo: { change: applied, outputs: { steps.dry_run.changes: 6 } }

  - name: only the partitions named lose their commits
    inputs: { topic: ["orders:0,2"] }
    approvals: { confirm: true }
    expect: { change: applied, outputs: { steps.delete_group.changes: 2 } }

  - name: a group with members is refused
    scenario: healthy
    expect: { exit: 4, change: none, report: [is in use by] }

  - name: a misspelt topic deletes nothing
    inputs: { topic: [order] }
    expect: { exit: 2, change: none, report: ["it has commits on `orders`"] }
