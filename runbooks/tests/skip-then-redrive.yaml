# A scenario has no dead letters, so the tests of `redrive-dead-letters` make some first.
version: 1
name: skip-then-redrive
inputs:
  role: { type: string, default: bystanders }
  to: { type: string, optional: true }
steps:
  - include:
      file: skip-poison-record
      inputs: { group: billing, topic: orders, partition: 4, offset: 10483360, dlq: orders.dlq }
    id: skip
  - include:
      file: redrive-dead-letters
      inputs: { dlq: orders.dlq, plan: "{{ steps.skip.dry_run.plan_id }}", role: "{{ role }}", to: "{{ to }}" }
    id: redrive
  - include: { file: redrive-dead-letters, inputs: { dlq: orders.dlq, role: "{{ role }}", to: "{{ to }}" } }
    id: again
