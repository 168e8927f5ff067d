# Behind `lagbook triage --paste`. It reaches no cluster.
version: 1
name: paste-triage
description: Diagnose the output of Kafka's tools, other tools or a monitor from a ticket.
inputs:
  files: { type: list, description: "The pastes, oldest first." }
  group: { type: string, optional: true, description: Only this group. }
  apart: { type: duration, optional: true, description: "The time from one paste to the next, which gives rates." }
steps:
  # The id gives the JSON the same `steps.describe` as a live triage.
  - paste: { files: "{{ files }}", group: "{{ group }}", apart: "{{ apart }}" }
    id: describe
  - classify:
