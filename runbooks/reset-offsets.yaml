# Behind `lagbook reset`, whose flags are these inputs, except `stop_consumers`.
version: 1
name: reset-offsets
description: Move a group's offsets, with a backup, an approved plan and a read-back.
inputs:
  group: { type: list, optional: true, description: One consumer group or several. }
  all_groups: { type: boolean, default: false, description: Every consumer group. }
  topics: { type: list, optional: true, description: "Each as `orders` or `orders:0,2`." }
  all_topics: { type: boolean, optional: true, description: Every partition that has a commit. }
  to_earliest: { type: boolean, optional: true, description: Give exactly one target. This one is the log start. }
  to_latest: { type: boolean, optional: true, description: "The log end, skipping all that is unread." }
  to_current: { type: boolean, optional: true, description: The commits as they are. }
  to_offset: { type: integer, optional: true }
  shift_by: { type: integer, optional: true, description: "So many records on, or back if negative." }
  to_datetime: { type: datetime, optional: true }
  by_duration: { type: duration, optional: true, description: So long before now. }
  from_file: { type: string, optional: true }
  to_committed_at: { type: moment, optional: true, description: The group's commits at that time. }
  execute: { type: boolean, default: false, description: Without it this is a dry run. }
  wait: { type: duration, optional: true, description: How long to wait for the members to leave. }
  stop_consumers: { type: boolean, default: false, description: "Stop consumers that run, and start them again, under the same approval." }
  new_group: { type: boolean, default: false, description: Accept a group that does not exist yet. }
  allow_loss: { type: boolean, default: false, description: "Let a time move partitions forward, and stand in for commit history." }
steps:
  - list_groups:
    when: all_groups
  - describe: { group: "{{ group[0] }}" }
    when: not all_groups and not new_group
  # The group's past pace tells how long a replay takes. Reading it is slow on very many partitions.
  - history:
    when: not (to_latest is defined or to_current is defined) and 0 < steps.describe.partitions | default([]) | length <= 500
  # If members remain, the gate refuses and names them.
  - wait_for_empty: { group: &groups "{{ steps.list_groups.groups if all_groups else group }}", within: "{{ wait }}" }
    when: wait is defined
  # Both come after the wait, since a consumer commits as it leaves.
  - backup_offsets: { group: *groups, new_group: "{{ new_group }}" }
  - dry_run:
      group: *groups
      new_group: "{{ new_group }}"
      topics: "{{ topics }}"
      all_topics: "{{ all_topics }}"
      to_earliest: "{{ to_earliest }}"
      to_latest: "{{ to_latest }}"
      to_current: "{{ to_current }}"
      to_offset: "{{ to_offset }}"
      shift_by: "{{ shift_by }}"
      to_datetime: "{{ to_datetime }}"
      by_duration: "{{ by_duration }}"
      from_file: "{{ from_file }}"
      to_committed_at: "{{ to_committed_at }}"
      allow_loss: "{{ allow_loss }}"
      stop_consumers: "{{ stop_consumers }}"
  - do: [confirm, execute]
    when: execute
