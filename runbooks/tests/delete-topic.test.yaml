version: 1
runbook: delete-topic
scenario: stopped-group
inputs: { topic: orders }
tests:
  - name: unread records are not deleted without consent
    events: [{ at: -10m, input: { topic: orders, rate: 0 } }]
    expect: { exit: 4, change: none, report: ["`billing` has 36,0", allow-loss] }

  - name: a quiet topic is deleted, after showing what it holds and who read it
    inputs: { allow_loss: true }
    events: [{ at: -10m, input: { topic: orders, rate: 0 } }]
    approvals: { confirm: true }
    expect: { change: applied, report: [lagbook keeps no copy, "`billing` has 36,0", cannot be undone] }

  - name: a topic that is written to is refused
    expect: { exit: 4, change: none, report: [Stop the producers first] }

  - name: a topic that is read is refused
    scenario: healthy
    expect: { exit: 4, change: none, report: ["it is read by `billing`"] }

  - name: a reader that commits without joining is noticed
    events:
      - { at: -1m, input: { topic: orders, rate: 0 } }
      - { at: 2s, commit: { group: billing, topic: orders, partition: 0, offset: 5 } }
    expect: { exit: 4, change: none, report: ["`billing` has committed on it"] }

  - name: an internal topic is refused
    inputs: { topic: __consumer_offsets }
    expect: { exit: 4, change: none }
