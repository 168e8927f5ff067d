# Behind `lagbook triage --group`. It only looks.
version: 1
name: lag-triage
description: Find out why a consumer group lags, since when, and what to do.
inputs:
  group: { type: string }
  window: { type: duration, optional: true, description: "The longest to sample; 20 to 35 s by default. With 0s, one sample and no history." }
  since: { type: duration, optional: true, description: How far back to rebuild the past; an hour by default. }
  watch: { type: duration, optional: true, description: Then follow the recovery for up to this long. }
  show_keys: { type: boolean, default: false, description: "Report a hot partition's top keys, not their hashes." }
steps:
  - describe: { group: "{{ group }}" }
  # The cluster remembers the incident, so this usually decides at once.
  - history: { since: "{{ since }}" }
    when: &thorough window is not defined or window != "0s" or since is defined
  - inspect_backlog: { show_keys: "{{ show_keys }}" }
    when: *thorough
  # It samples only while the evidence does not decide.
  - resample:
      window: "{{ window | default('20s') }}"
      # A group that commits every 30 s, as Kafka Streams does, can look stalled for a whole window.
      overtime: "{{ '0s' if window is defined else '15s' }}"
    when: window is not defined or window != "0s"
  - watch: { within: "{{ watch }}" }
    when: watch is defined
  - inspect_backlog: { show_keys: "{{ show_keys }}" }
    id: inspect_again
    when: watch is defined
  # Thresholds go here, as in `classify: { healthy_delay: 2m }`.
  - classify:
