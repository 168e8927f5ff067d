version: 1
runbook: disk-usage
scenario: healthy
tests:
  - name: topics are listed by size, and a disk with room is left alone
    events: [{ add_topic: { topic: clicks, with: { partitions: 3 } } }, { burst: { topic: clicks, records: 1000 } }]
    expect:
      change: none
      outputs:
        steps.disk_usage: { verdict: ok, findings: [], gaps: [] }
        steps.disk_usage.topics: [{ topic: orders, tiered: false }, { topic: clicks, bytes: 1080000 }]

  # 240 records a second of 120 bytes each fill 1 GB in under 10 hours.
  - name: a disk that is nearly full comes first, with its time and the way to free it
    events: [{ disk: { broker: 2, free_bytes: 1000000000 } }]
    expect:
      outputs:
        steps.disk_usage.verdict: nearly_full
        steps.disk_usage.folders.0: { broker: 2, full_in_seconds: { min: 31000, max: 39000 }, topics: [{ topic: orders }] }
      report: ["`orders` grows fastest", lagbook run shorten-retention -i topic=orders -i retention=1d12h]

  - name: watching the sizes gives the same time
    inputs: { watch: 1m }
    events: [{ disk: { broker: 2, free_bytes: 1000000000 } }]
    expect:
      outputs:
        steps.disk_usage.folders.0: { broker: 2, full_in_seconds: { min: 31000, max: 39000 } }

  - name: a topic that its retention holds fills nothing
    events:
      - { at: -30m, input: { topic: orders, rate: 0 } }
      - { at: -30m, add_topic: { topic: clicks, with: { rate: 5000, settings: { retention.ms: 600000, segment.bytes: 10000000 } } } }
      - disk: { broker: 2, free_bytes: 1000000000 }
    expect:
      outputs:
        steps.disk_usage.folders.0: { broker: 2, full_in_seconds: null }

  - name: a surge fills a disk that is not nearly full yet
    events: [{ at: -20m, input: { topic: orders, rate: 100000 } }]
    expect:
      outputs:
        steps.disk_usage.verdict: filling

  - name: topics that nothing limits are named, and a tiered one is marked
    events:
      - { at: -30m, add_topic: { topic: archive, with: { rate: 30, settings: { remote.storage.enable: true } } } }
      - { at: -30m, add_topic: { topic: audit, with: { rate: 20, settings: { retention.ms: -1 } } } }
      - { at: -30m, add_topic: { topic: sessions, with: { rate: 10, settings: { cleanup.policy: compact } } } }
    expect:
      outputs:
        steps.disk_usage.topics.1: { topic: archive, tiered: true }
        steps.disk_usage.findings: [{ kind: no_limit, topic: audit }, { kind: compacted_only_grows, topic: sessions }]

  - name: a broker that is down is a gap
    events: [{ broker_down: { broker: 3 } }]
    expect:
      outputs: { steps.disk_usage.verdict: unknown }
      report: [replicas on broker 3 are not counted]
