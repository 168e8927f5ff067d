version: 1
runbook: reassign-partitions
scenario: healthy
inputs: { file: reassignment.json }
tests:
  - name: the layout is applied with a word on what it costs, and can be undone
    approvals: { confirm: true }
    expect: { change: applied, report: [will have fewer replicas, another preferred leader] }
    undo: { change: applied }

  - name: a broker that is down takes no replica
    events: [{ broker_down: { broker: 3 } }]
    expect: { exit: 4, change: none }
