version: 1
runbook: inspect-topic
inputs: { topic: orders }
tests:
  - name: a hot partition shows as skew, and as its reader's lag
    scenario: hot-partition
    expect:
      change: none
      outputs:
        steps.inspect_topic:
          rate: { min: 450, max: 550 }
          skew: { min: 3.3, max: 3.9 }
          groups: [{ group: billing, members: 3, lag: { min: 100000, max: 400000 } }]

  - name: settings of its own are shown
    scenario: retention-risk
    expect: { report: ["`retention.ms=7200000`"] }

  - name: a partition with no leader makes the totals unknown
    scenario: broker-fault
    expect:
      outputs:
        steps.inspect_topic: { records: null, bytes: null, rate: null, groups: [{ lag: null }] }

  - name: a misspelt topic gets a suggestion
    scenario: healthy
    inputs: { topic: order }
    expect: { exit: 1, report: ["did you mean `orders`"] }
