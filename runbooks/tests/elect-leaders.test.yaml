version: 1
runbook: elect-leaders
scenario: brokers.yaml
tests:
  - name: a broker that is back leads its partitions again, for good
    events: [{ at: -2m, broker_down: { broker: 2 } }, { at: -1m, broker_up: { broker: 2 } }]
    approvals: { confirm: true }
    expect:
      change: applied
      outputs:
        steps.elect_leaders.actions.0.elect.partitions: [{ id: { topic: orders, partition: 1 }, from: 3, to: 2 }]
    undo: { exit: 2, report: [The leaders stay] }

  - name: a preferred replica that is down is left out
    events: [{ broker_down: { broker: 2 } }]
    inputs: { topic: orders }
    expect: { change: none, report: ["down or not in sync: 1 partition (`orders:1`)"] }

  - name: an unclean election needs consent to the loss
    events: &offline
      - { at: -4m, add_topic: { topic: pair, with: { replication_factor: 2 } } }
      - { at: -3m, broker_down: { broker: 2 } }
      - { at: -2m, broker_down: { broker: 1 } }
      - { at: -1m, broker_up: { broker: 2 } }
    inputs: { topic: pair, unclean: true }
    expect: { exit: 4, change: none, report: [needs `allow_loss`] }

  - name: it is never made unasked
    events: *offline
    inputs: { topic: pair, allow_loss: true }
    expect: { change: none }

  - name: its plan says what may be lost
    events: *offline
    inputs: { topic: pair, unclean: true, allow_loss: true }
    approvals: { confirm: true }
    expect: { change: applied, report: [lost for good, while broker 1 is down] }
