version: 1
name: rewind
description: Rewind a stopped group, with the backup on the ticket first.
inputs:
  group: { type: string }
steps:
  - describe: { group: "{{ group }}" }
  - backup_offsets:
  - dry_run: { all_topics: true, shift_by: -100 }
  - post: { required: true }
  - confirm:
  - execute:
