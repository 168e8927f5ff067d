version: 1
name: abort-transaction
description: Abort a transaction that hangs on a partition, and that no coordinator knows. It cannot be undone.
inputs:
  topic: { type: string, description: The topic. }
  partition: { type: integer, min: 0, description: The partition. }
steps:
  - abort_transaction: { topic: "{{ topic }}", partition: "{{ partition }}" }
  - confirm:
  - execute:
