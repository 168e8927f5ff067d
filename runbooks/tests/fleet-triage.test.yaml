version: 1
runbook: fleet-triage
scenario: stuck-partition
tests:
  - name: the group in trouble comes first
    events:
      - { at: -30m, add_group: { group: analytics, with: { topics: [orders], members: 2 } } }
    expect:
      outputs:
        groups:
          - { group: billing, verdict: stuck_partition }
          - { group: analytics, verdict: healthy }
