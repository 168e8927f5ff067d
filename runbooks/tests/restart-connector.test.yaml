version: 1
runbook: restart-connector
scenario: connector-failed
inputs: { connector: billing }
tests:
  - name: the failed tasks are restarted and stay up
    approvals: { confirm: true }
    expect:
      change: applied
      outputs: { steps.watch_connector.verdict: running }
      report: [java.sql.SQLSyntaxErrorException, A restart has no undo]
    undo: { exit: 2, report: [cannot be taken back] }

  - name: a task that fails again fails the run
    events: [{ at: 20s, fail_tasks: { group: connect-billing, task: 1, cause: java.io.IOException } }]
    approvals: { confirm: true }
    expect: { status: failed, report: ["did not stay up", "task 1 (`java.io.IOException`)"] }

  - name: a paused connector is left alone
    scenario: connector-paused
    expect: { change: none, report: [is paused] }

  - name: a misspelt name is pointed out
    inputs: { connector: biling }
    expect: { status: failed, change: none, report: ["did you mean `billing`"] }

  - name: a request that gets no answer is unknown
    events: [{ next_write: { is: lost } }]
    approvals: { confirm: true }
    expect: { exit: 5, change: unknown }
