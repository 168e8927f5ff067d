version: 1
runbook: replay-after-bad-deploy
inputs: { group: billing, since: 10m }
tests:
  # The deploy ten minutes ago met half an hour of backlog, which a reset by record time would miss.
  - name: it replays the backlog that the bad version processed
    scenario: catching-up
    events: [{ at: -2m, stop: { group: billing } }]
    approvals: { confirm: true }
    expect:
      change: applied
      outputs:
        steps.dry_run: { skipped: 0, replayed: { min: 259000, max: 259400 } }

  - name: it never moves a partition forward, even without history
    scenario: stopped-group
    events: [{ deny: { topic: __consumer_offsets } }]
    expect: { change: none, outputs: { steps.dry_run.skipped: 0 } }
