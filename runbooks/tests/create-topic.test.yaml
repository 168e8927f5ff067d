version: 1
runbook: create-topic
scenario: healthy
inputs: { topic: refunds, partitions: 3, replication_factor: 3 }
tests:
  - name: it is created, and the undo deletes it
    inputs: { settings: [retention.ms=86400000] }
    approvals: { confirm: true }
    expect: { change: applied, report: ["Created `refunds`"] }
    undo: { change: applied, report: ["Deleted `refunds`"] }

  - name: what the broker would refuse is refused before anyone is asked
    inputs: { replication_factor: 4 }
    expect: { exit: 4, change: none }

  - name: an existing topic is left alone
    inputs: { topic: orders }
    expect: { exit: 4, change: none, report: [already exists] }

  - name: an impossible name is bad input
    inputs: { topic: two words }
    expect: { exit: 2, change: none }
