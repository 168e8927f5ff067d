version: 1
runbook: set-topic-config
scenario: healthy
inputs: { topic: orders }
tests:
  - name: a lower minimum lets producers write while a broker is down, and says at what risk
    events:
      - add_topic: { topic: ledger, with: { settings: { min.insync.replicas: 3 } } }
      - broker_down: { broker: 3 }
    inputs: { topic: ledger, key: min.insync.replicas, value: 2 }
    approvals: { confirm: true }
    expect: { change: applied, report: [once it is on 2 brokers, can write again to 1 partition] }
    undo: { change: applied, report: ["from `2` to `3`", would fail on 1 partition] }

  - name: a value that is in force needs no change
    inputs: { key: cleanup.policy, value: delete }
    expect: { change: none, outputs: { steps.set_topic_config.changes: 0 } }

  - name: a setting that the broker does not know is refused
    inputs: { key: retension.ms, value: 1 }
    expect: { exit: 4, change: none, report: [retension.ms] }

  - name: a shorter retention is judged for its loss
    scenario: stopped-group
    inputs: { key: retention.ms, value: 60000 }
    expect: { exit: 4, change: none, report: ["`billing` would lose up to", allow-loss] }

  - name: so is compaction
    scenario: stopped-group
    inputs: { key: cleanup.policy, value: compact }
    expect: { exit: 4, change: none, report: ["`billing` would lose up to"] }

  - name: so is a policy that wakes a limit
    events:
      - { at: -30m, add_topic: { topic: sessions, with: { rate: 10, settings: { cleanup.policy: compact, retention.ms: 60000 } } } }
    inputs: { topic: sessions, key: cleanup.policy, value: "compact,delete" }
    expect: { exit: 4, change: none, report: [allow-loss] }

  - name: so is an unclean election of an offline partition
    scenario: broker-fault
    inputs: { key: unclean.leader.election.enable, value: "true" }
    expect: { exit: 4, change: none, report: [allow-loss] }

  - name: nothing deletes from an internal topic
    inputs: { topic: _schemas, key: cleanup.policy, value: delete, allow_loss: true }
    events: [{ add_topic: { topic: _schemas, with: { settings: { cleanup.policy: compact } } } }]
    expect: { exit: 4, change: none, report: [internal topic] }
