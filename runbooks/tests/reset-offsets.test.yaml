version: 1
runbook: reset-offsets
scenario: stopped-group
inputs: { group: billing, all_topics: true, by_duration: 30m, execute: true }
tests:
  - name: an approved rewind is applied, and can be undone
    approvals: { confirm: true }
    expect:
      change: applied
      outputs:
        steps.dry_run: { skipped: 0, replayed: 36006 }
    undo:
      change: applied
      outputs:
        steps.dry_run: { skipped: 36006, replayed: 0 }

  - name: a dry run changes nothing
    inputs: { execute: false }
    expect: { exit: 0, change: none }

  - name: without an approval it waits
    expect: { status: waiting, exit: 3, change: none, outputs: { pending.step: confirm } }

  - name: a declined plan changes nothing
    approvals: { confirm: false }
    expect: { status: refused, exit: 4, change: none }

  - name: a live group is refused before anyone is asked
    scenario: healthy
    expect: { status: refused, exit: 4, change: none }

  - name: it waits for the members to leave
    scenario: healthy
    inputs: { wait: 5m }
    events: [{ at: 2m, stop: { group: billing } }]
    approvals: { confirm: true }
    expect: { change: applied }

  - name: a write that gets no answer is unknown
    events: [{ next_write: { is: lost } }]
    approvals: { confirm: true }
    expect: { exit: 5, change: unknown }
