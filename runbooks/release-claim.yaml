# Behind `lagbook release`.
version: 1
name: release-claim
description: Let changes go ahead that a run with an unreadable journal holds up.
inputs:
  of_run: { type: string, description: The run that has the claim. }
steps:
  - release_claim: { run: "{{ of_run }}" }
