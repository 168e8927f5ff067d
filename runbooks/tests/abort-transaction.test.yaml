version: 1
runbook: abort-transaction
scenario: open-transaction
inputs: { topic: orders, partition: 1 }
tests:
  - name: a transaction that no coordinator knows is aborted
    approvals: { confirm: true }
    expect: { change: applied, report: [Producer 4711, "`billing`", cannot be undone] }

  - name: one that its coordinator knows is refused, with what to do
    events: [{ at: -5m, open_transaction: { topic: orders, partition: 2, transactional_id: checkout-7 } }]
    inputs: { partition: 2 }
    expect: { exit: 4, change: none, report: ["`checkout-7`", will abort in 10 min, restart it] }

  - name: with a broker down nothing is proved
    events: [{ broker_down: { broker: 3 } }]
    expect: { exit: 4, change: none, report: [only on proof] }

  - name: with none open there is nothing to do
    inputs: { partition: 0 }
    expect: { change: none, report: [No transaction is open] }

  - name: a marker that lands with no answer is read back
    events: [{ next_write: { is: unanswered } }]
    approvals: { confirm: true }
    expect: { change: applied }

  - name: a partition that does not exist is bad input
    inputs: { partition: 6 }
    expect: { exit: 2, change: none, report: [partitions 0 to 5] }
