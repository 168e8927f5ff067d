version: 1
runbook: reset-connector-offsets
scenario: connector-paused
inputs: { connector: billing }
tests:
  - name: a paused sink is moved, and stays paused
    inputs: { shift_by: -100 }
    approvals: { confirm: true }
    expect:
      change: applied
      outputs: { steps.execute.replayed: 600, steps.watch_connector.verdict: paused }
      report: ["Backup of the connector"]
    undo: { change: applied, outputs: { steps.execute.skipped: 600 } }

  - name: a sink whose tasks have failed runs again afterwards
    scenario: connector-failed
    inputs: { topics: ["orders:4"], shift_by: 1 }
    approvals: { confirm: true }
    expect: { change: applied, outputs: { steps.execute.skipped: 1, steps.watch_connector.verdict: running } }

  - name: a time skips nothing without consent
    inputs: { by_duration: 1m }
    expect: { change: none, report: ["`--allow-loss` skips them"] }

  - name: a change that is rejected takes the stop back
    scenario: connector-failed
    events: [{ next_write: { is: answered } }, { next_write: { is: rejected } }]
    inputs: { to_earliest: true }
    approvals: { confirm: true }
    expect: { status: failed, report: ["no longer stopped", "left it running after a stop"] }
