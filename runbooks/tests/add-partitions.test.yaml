version: 1
runbook: add-partitions
scenario: healthy
inputs: { topic: orders, partitions: 12 }
tests:
  - name: the plan says what moves, what does not, and that there is no way back
    approvals: { confirm: true }
    expect: { change: applied, report: [sampled keys, 50%, The backlog stays, cannot be undone] }

  - name: the present count needs no approval
    inputs: { partitions: 6 }
    expect: { exit: 0, change: none }

  - name: a lower count is bad input
    inputs: { partitions: 2 }
    expect: { exit: 2, report: [is the new total] }

  - name: an internal topic is refused
    inputs: { topic: __consumer_offsets, partitions: 100 }
    expect: { exit: 4, change: none }
