version: 1
runbook: smoke-test
scenario: healthy
inputs: { topic: orders, key: foobar }
tests:
  - name: the record makes the round trip
    approvals: { confirm: true }
    expect:
      change: applied
      outputs:
        steps.round_trip.records: [{ topic: orders, partition: 0 }]

  - name: a refused write is no round trip
    events: [{ next_write: { is: rejected } }]
    approvals: { confirm: true }
    expect: { status: failed, change: none }
