version: 1
runbook: find-records
scenario: healthy
inputs: { topic: orders, show_records: false }
tests:
  - name: a text is found within a span of time, and its contents stay out of the report
    events: [{ at: -10m, add_topic: { topic: clicks, with: { partitions: 2, rate: 2, age: 0s } } }]
    inputs: { topic: clicks, text: '"id":"1-300"', since: 6m, until: 4m }
    expect:
      change: none
      outputs:
        steps.find_records: { complete: true, records: [{ partition: 1, offset: 300, value: null }] }

  - name: a record outside the span is not
    events: [{ at: -10m, add_topic: { topic: clicks, with: { partitions: 2, rate: 2, age: 0s } } }]
    inputs: { topic: clicks, text: '"id":"1-300"', until: 6m }
    expect:
      outputs:
        steps.find_records: { complete: true, count: 0 }

  - name: a search that reaches its bound says what is left
    inputs: { header: trace-id=none, max_records: 500 }
    expect:
      outputs:
        steps.find_records: { complete: false, count: 0, searched: 500 }
      report: ["stopped at the `max_records` of 500", Not searched]

  - name: it stops at the count
    inputs: { header: trace-id, since: 1m, count: 3 }
    expect:
      outputs:
        steps.find_records: { complete: false, count: 3 }

  - name: it does not read far past the span
    inputs: { text: nothing, since: 30m, until: 29m }
    expect:
      outputs:
        steps.find_records: { complete: true, searched: { min: 15000, max: 25000 } }

  - name: a partition with no leader is named
    scenario: broker-fault
    inputs: { text: nothing, since: 10s }
    expect:
      outputs:
        steps.find_records: { complete: false, unread_partitions: [1, 4] }

  - name: a span that ends before it begins is bad input
    inputs: { since: 1m, until: 1h }
    expect: { exit: 2 }
