version: 1
runbook: shorten-retention
scenario: healthy
inputs: { topic: orders, retention: 1d }
tests:
  - name: records that were read go without consent, and the undo says that they are gone
    approvals: { confirm: true }
    expect: { change: applied, report: [from 7d to 1d, It frees about 15., No group would lose] }
    undo: { change: applied, report: [goes back to 7d, are gone] }

  - name: unread records are not deleted without consent
    scenario: stopped-group
    inputs: { retention: 1m }
    expect: { exit: 4, change: none, report: ["`billing` would lose up to", allow-loss] }

  - name: with consent the plan says who loses them
    scenario: stopped-group
    inputs: { retention: 1m, allow_loss: true }
    approvals: { confirm: true }
    expect: { change: applied, report: ["`billing` would lose up to", lose more as time passes] }

  - name: a size limit spares a group whose unread records fit in it
    inputs: { retention: 10MB }
    approvals: { confirm: true }
    expect: { change: applied, report: [No group would lose] }

  - name: a size limit that cuts into a backlog takes consent
    scenario: stopped-group
    inputs: { retention: 100KB }
    expect: { exit: 4, change: none, report: ["`billing` would lose up to"] }

  - name: records that no group is known to have read take consent
    events: [{ at: -30m, add_topic: { topic: clicks, with: { rate: 10 } } }]
    inputs: { topic: clicks, retention: 10m }
    expect: { exit: 4, change: none, report: [no group is known to have read them] }

  - name: so does a partition that cannot be read
    scenario: broker-fault
    expect: { exit: 4, change: none, report: [cannot be counted] }

  - name: it never lengthens
    inputs: { retention: forever }
    expect: { exit: 4, change: none, report: [extend-retention] }

  - name: a compacted topic would free nothing
    events: [{ add_topic: { topic: sessions, with: { settings: { cleanup.policy: compact } } } }]
    inputs: { topic: sessions }
    expect: { exit: 4, change: none, report: [would free nothing] }

  - name: an internal topic is refused
    inputs: { topic: __consumer_offsets }
    expect: { exit: 4, change: none }

  - name: a number with no unit is not taken for milliseconds
    inputs: { retention: "7" }
    expect: { exit: 2, change: none, report: [has no unit] }
