version: 1
name: delete-group
description: Delete an abandoned group, or its offsets on a topic, with a backup and an exact undo.
inputs:
  group: { type: string }
  topic: { type: list, optional: true, description: "Only the offsets on `orders` or `orders:0,2`; the group may still read other topics." }
steps:
  - backup_offsets: { group: "{{ group }}" }
  - delete_group: { group: "{{ group }}", topics: "{{ topic }}" }
  - confirm:
  - execute:
