# Behind `lagbook triage --all-groups`. It only looks.
version: 1
name: fleet-triage
description: Rank a cluster's consumer groups by urgency, and find the causes that they share.
inputs:
  match: { type: string, optional: true, description: "Only the groups that fit this, as in `billing-*`." }
  window: { type: duration, default: 20s, description: "The longest to sample. With 0s, one sample and no history." }
  since: { type: duration, optional: true, description: How far back to rebuild the past; an hour by default. }
  show_keys: { type: boolean, default: false, description: "Report hot partitions' top keys, not their hashes." }
steps:
  # The steps after this one work on every group that it finds.
  - describe_all: { match: "{{ match }}" }
  - history: { since: "{{ since }}" }
    when: &thorough window != "0s" or since is defined
  - inspect_backlog: { show_keys: "{{ show_keys }}" }
    when: *thorough
  # Only the groups that are still undecided are sampled again.
  - resample: { window: "{{ window }}" }
    when: window != "0s"
  - classify:
