# Behind `lagbook triage --all-groups`. It only looks.
version: 1
name: fleet-triage
description: Rank a cluster's consumer groups by urgency, and find the causes that they share.
inputs:
  match: { type: string, optional: true, description: "Only the groups that fit this, as in `billing-*`." }
  window: { type: duration, optional: true, description: "The longest to sample; 20 to 35 s by default. With 0s, one sample and no history." }
  since: { type: duration, optional: true, description: How far back to rebuild the past; an hour by default. }
  show_keys: { type: boolean, default: false, description: "Report hot partitions' top keys, not their hashes." }
steps:
  # The steps after this one work on every group that it finds.
  - describe_all: { match: "{{ match }}" }
  - history: { since: "{{ since }}" }
    when: &thorough window is not defined or window != "0s" or since is defined
  - inspect_backlog: { show_keys: "{{ show_keys }}" }
    when: *thorough
  # Only the groups that are still undecided are sampled again.
  - resample:
      window: "{{ window | default('20s') }}"
      # A group that commits every 30 s, as Kafka Streams does, can look stalled for a whole window.
      overtime: "{{ '0s' if window is defined else '15s' }}"
    when: window is not defined or window != "0s"
  - classify:
