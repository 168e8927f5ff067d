version: 1
name: audit-consumer-config
description: Judge an application's consumer settings. It needs no cluster, and checks more with one.
inputs:
  file: { type: string, description: "The settings of a client or a framework, or a Java client's log." }
  group: { type: string, optional: true, description: The group that it runs as; the file's group.id if not given. }
  topics: { type: list, optional: true, description: All the topics that the application reads. }
  per_record: { type: duration, optional: true, description: The time to process a record; measured if not given. }
  client: { type: enum, values: [java, spring, librdkafka, connect, streams], optional: true, description: Told from the keys if not given. }
  prefix: { type: string, optional: true, description: "Read only the keys under this, such as kafka.consumer." }
  spring_profiles: { type: list, optional: true, description: The file's own if not given. }
  strict: { type: boolean, default: false, description: "Fail on any error, as a pipeline would want." }
steps:
  # There is no `describe` first: a group that the cluster does not know is a finding here, not a failure.
  - audit_consumer_config:
      file: "{{ file }}"
      group: "{{ group }}"
      topics: "{{ topics }}"
      per_record: "{{ per_record }}"
      client: "{{ client }}"
      prefix: "{{ prefix }}"
      spring_profiles: "{{ spring_profiles }}"
    id: audit
  - assert: { that: steps.audit.errors == 0, message: The settings have errors. }
    when: strict
