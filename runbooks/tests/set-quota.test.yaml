version: 1
runbook: set-quota
scenario: throttled
inputs: { client_id: billing }
tests:
  - name: a quota is lifted, and the undo restores it
    inputs: { consumer_byte_rate: none }
    approvals: { confirm: true }
    expect: { change: applied, report: ["from 4.1 KB a second (4,096 bytes) to none"] }
    undo: { change: applied, report: ["from none to 4.1 KB a second"] }

  - name: a new quota is absent again after the undo
    inputs: { user: alice, producer_byte_rate: 2MB }
    approvals: { confirm: true }
    expect: { change: applied, report: ["the user `alice` with the client `billing`"] }
    undo: { change: applied, report: ["(2,000,000 bytes) to none"] }

  - name: the plan names the quota that takes its place
    events: [{ quota: { bytes_per_second: 1024 } }]
    inputs: { consumer_byte_rate: none }
    expect: { status: waiting, report: ["may apply in its place: that of each client"] }

  - name: a quota that is as asked needs no approval
    inputs: { consumer_byte_rate: "4096" }
    expect: { change: none }

  - name: a rate of nothing is refused
    inputs: { consumer_byte_rate: "0" }
    expect: { exit: 2, report: [1KB a second or more] }

  - name: a write that gets no answer is unknown
    events: [{ next_write: { is: lost } }]
    inputs: { consumer_byte_rate: 1MB }
    approvals: { confirm: true }
    expect: { exit: 5, change: unknown }

  - name: lifting the quota of a mistyped client names those that have one
    inputs: { client_id: biling, consumer_byte_rate: none }
    expect: { change: none, report: ["Nothing is lifted", "That is set for the client `billing`"] }
