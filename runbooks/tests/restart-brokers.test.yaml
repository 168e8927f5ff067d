version: 1
runbook: restart-brokers
scenario: brokers.yaml
inputs: { command: [restart, BROKER_ID] }
tests:
  - name: one at a time, the active controller last, and then the leaders
    approvals: { each.confirm: true, confirm: true }
    expect:
      change: applied
      outputs:
        steps.list_brokers: { ids: [2, 3, 4, 1], controller: 1 }
        steps.each.3.restart_broker.actions.0.restart_broker: { broker: 1, command: { run: [restart, "1"] } }
        steps.elect_leaders.changes: { min: 1 }
    undo: { exit: 2, report: [cannot be undone] }

  - name: a stop that would take a partition offline is refused
    events: [{ add_topic: { topic: thin, with: { partitions: 4, replication_factor: 1 } } }]
    expect: { exit: 4, change: none, report: ["would go offline (`thin:1`)"] }

  - name: a command that restarts nothing is found out
    commands: [{ match: "restart *" }]
    approvals: { each.confirm: true }
    expect: { exit: 1, change: none, report: [broker 2 did not restart] }

  - name: a command that fails halts the roll
    commands: [{ match: "restart 3", exit: 255 }]
    approvals: { each.confirm: true }
    expect: { exit: 7, report: [broker 3 runs on] }

  - name: a command that stops the wrong broker halts the roll
    commands: [{ match: "restart 2", does: [{ broker_down: { broker: 4 } }] }]
    approvals: { each.confirm: true }
    expect: { exit: 5, report: [broker 4 went down during the restart of broker 2] }

  - name: another broker that dies meanwhile halts the roll
    events: [{ at: 10s, broker_down: { broker: 4 } }]
    approvals: { each.confirm: true }
    expect: { exit: 5, status: failed, report: [broker 4 went down during the restart of broker 3] }

  - name: a broker that does not come back is still under way
    commands: [{ match: "restart 2", does: [{ broker_down: { broker: 2 } }] }]
    approvals: { each.confirm: true }
    expect: { exit: 5, status: under_way, change: under_way, report: [is not back yet] }
