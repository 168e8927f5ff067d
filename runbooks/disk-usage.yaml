version: 1
name: disk-usage
description: Show which log folders are filling, from which topics, and when they will be full.
inputs:
  watch: { type: duration, optional: true, description: "Measure the growth over this long, in place of an estimate from timestamps." }
steps:
  - disk_usage: { watch: "{{ watch }}" }
