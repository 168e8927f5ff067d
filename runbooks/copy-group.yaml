version: 1
name: copy-group
description: Give a new group the offsets of an old one, for an application that is renamed.
inputs:
  group: { type: string, description: The group to copy. It stays as it is. }
  to: { type: string, description: The group that gets the offsets and their metadata. }
steps:
  - backup_offsets: { group: "{{ to }}", new_group: true }
  - copy_group: { group: "{{ group }}", to: "{{ to }}" }
  - confirm:
  - execute:
