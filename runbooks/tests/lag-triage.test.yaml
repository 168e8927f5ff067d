version: 1
runbook: lag-triage
inputs: { group: billing }
tests:
  - name: it names the stuck partition and its owner
    scenario: stuck-partition
    expect:
      change: none
      outputs:
        steps.classify: { verdict: stuck_partition, trend: growing }
        steps.classify.findings.0.partitions: [{ topic: orders, partition: 3 }]
      report: [billing-2]

  - name: samples alone find it when the history is denied
    scenario: stuck-partition
    events: [{ deny: { topic: __consumer_offsets } }]
    expect: { outputs: { steps.classify.verdict: stuck_partition } }

  - name: a mistyped group gets the nearest name
    scenario: healthy
    inputs: { group: biling }
    expect: { status: failed, report: ["`billing`"] }
