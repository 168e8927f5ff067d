version: 1
runbook: extend-retention
scenario: retention-risk
inputs: { topic: orders, retention: 2d }
tests:
  - name: it is extended, and can be undone
    approvals: { confirm: true }
    expect: { change: applied, report: [from 2h to 2d] }
    undo: { change: applied, report: [goes back to 2h] }

  - name: an inherited value is inherited again after the undo
    scenario: healthy
    inputs: { retention: forever }
    approvals: { confirm: true }
    expect: { change: applied, report: ["from the inherited `604800000` to `-1`"] }
    undo: { change: applied, report: ["from `-1` to the default"] }

  - name: it never shortens
    inputs: { retention: 1h }
    expect: { exit: 4, change: none }

  - name: a size limit where there was none would shorten it too
    inputs: { retention: 50GB }
    expect: { exit: 4, change: none }

  - name: a size raises the size limit, and the other limit is pointed out
    events: [{ add_topic: { topic: clicks, with: { settings: { retention.bytes: 1000000 } } } }]
    inputs: { topic: clicks, retention: 5GB }
    approvals: { confirm: true }
    expect: { change: applied, report: ["`retention.bytes` of topic `clicks`", "`retention.ms` stays at 7d"] }

  - name: a write that gets no answer is unknown
    events: [{ next_write: { is: lost } }]
    approvals: { confirm: true }
    expect: { exit: 5, change: unknown }
