# Behind `lagbook undo`, which fills in `group` from the run or the backup.
version: 1
name: restore-offsets
description: Put a group's offsets back as they were before a run, or as a backup has them.
inputs:
  group: { type: list, description: The groups that are restored. }
  # Give one of these two.
  of_run: { type: string, optional: true, description: The run to take back. }
  backup: { type: string, optional: true, description: A backup's JSON file. }
  wait: { type: duration, optional: true, description: How long to wait for the members to leave. }
steps:
  - wait_for_empty: { group: "{{ group }}", within: "{{ wait }}" }
    when: wait is defined
  # An undo can be undone too. The group itself may have expired or been deleted.
  - backup_offsets: { group: "{{ group }}", new_group: true }
    when: group | length > 0
  - restore: { run: "{{ of_run }}", backup: "{{ backup }}" }
    id: dry_run
  - confirm:
  - execute:
