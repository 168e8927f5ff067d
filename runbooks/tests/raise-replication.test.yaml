version: 1
runbook: raise-replication
scenario: broker-fault
inputs: { topic: orders, replication_factor: 3 }
tests:
  - name: leaders stay, the throttle is cleared, and the undo drops the new replicas
    events: [{ at: -1m, broker_up: { broker: 2 } }]
    inputs: { throttle: 50MB }
    approvals: { confirm: true }
    expect:
      change: applied
      outputs:
        steps.raise_replication.actions.1.reassign.moves.1: { from: [2], to: [2, 3, 1] }
      report: [Cleared the throttle]
    undo: { change: applied }

  - name: a move that outlasts the wait is under way, and its undo clears the throttle
    events: [{ at: -1m, broker_up: { broker: 2 } }]
    inputs: { throttle: 1KB, within: 1m }
    approvals: { confirm: true }
    expect: { exit: 5, status: under_way, change: under_way, outputs: { progress: { done: 0, total: 6 } } }
    undo: { change: applied, report: [Cleared the throttle] }

  - name: more replicas than live brokers are refused
    expect: { exit: 4, change: none, report: [2 live brokers] }

  - name: a partition with no leader is refused
    inputs: { replication_factor: 2 }
    expect: { exit: 4, change: none, report: [no leader to copy from] }

  - name: it never removes a replica
    scenario: healthy
    inputs: { replication_factor: 2 }
    expect: { exit: 4, change: none }
