version: 1
name: add-partitions
description: Give a topic more partitions, knowing what share of its keys will move. It cannot be undone.
inputs:
  topic: { type: string, description: The topic. }
  partitions: { type: integer, min: 1, description: The new total. }
steps:
  - add_partitions: { topic: "{{ topic }}", partitions: "{{ partitions }}" }
  - confirm:
  - execute:
