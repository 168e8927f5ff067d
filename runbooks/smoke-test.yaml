version: 1
name: smoke-test
description: Produce a record or a file of them, read them back, and time the round trip.
inputs:
  topic: { type: string }
  key: { type: string, optional: true, description: It decides the partition as it would for the Java client. }
  value: { type: string, optional: true }
  file: { type: string, optional: true, description: "In place of key and value: a record on each line." }
  key_separator: { type: string, optional: true, description: What ends the key on each line; a tab if not given. }
  partition: { type: integer, min: 0, optional: true, description: "Write to this partition, whatever the keys." }
steps:
  - produce:
      topic: "{{ topic }}"
      key: "{{ key }}"
      value: "{{ value }}"
      file: "{{ file }}"
      key_separator: "{{ key_separator }}"
      partition: "{{ partition }}"
    id: dry_run
  # The topic's consumers will get these records, and nothing can take them back.
  - confirm:
  - execute:
  - round_trip:
