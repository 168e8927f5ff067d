version: 1
runbook: skip-then-redrive.yaml
scenario: crash-loop
tests:
  - name: the three bystanders go back once, and the culprit stays
    events: [&stop { at: -3m, stop: { group: billing } }]
    approvals: { skip.confirm: true, redrive.confirm: true }
    expect:
      change: applied
      outputs:
        steps.redrive.find_redriven.records:
          - { origin_offset: 10483357, result: applied, target: { topic: orders, partition: 4 } }
          - { origin_offset: 10483358, result: applied }
          - { origin_offset: 10483359, result: applied }
        steps.again.dry_run.changes: 0
      report: [come after newer ones, There is no undo, "Left in `orders.dlq`: 1 culprit"]

  - name: the plan with bounds that was approved finds its dead letters
    apps: [billing]
    approvals: { skip.confirm: true, redrive.confirm: true }
    expect:
      outputs: { steps.skip.dry_run.bounded: true, steps.redrive.find_redriven.sent: 3 }

  - name: another reader of the topic makes the operator choose the target
    events: [*stop, &audit { add_group: { group: audit, with: { topics: [orders], members: 1, pace: 500 } } }]
    approvals: { skip.confirm: true }
    # The skip has landed, so the refusal ends the run with 7 and not 4.
    expect: { exit: 7, report: ["`audit` would see these records twice", "lagbook redrive --dlq orders.dlq --plan", "--to orders"] }

  - name: the origin can be that choice
    inputs: { to: orders, role: all }
    events: [*stop, *audit]
    approvals: { skip.confirm: true, redrive.confirm: true }
    expect:
      outputs: { steps.redrive.find_redriven.sent: 4 }
      report: ["`audit` would see these records twice", This sends 1 culprit]

  - name: an empty dead-letter topic needs no approval
    runbook: redrive-dead-letters
    inputs: { dlq: orders.dlq }
    expect: { change: none, report: [No dead letter was found there] }
