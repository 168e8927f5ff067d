version: 1
name: find-records
description: Find a topic's records by key, header or text, within a span of time. No group is joined.
inputs:
  topic: { type: string, description: The topic. }
  key: { type: string, optional: true, description: The whole key. Its own partition is searched first. }
  header: { type: string, optional: true, description: "A header's name, or `NAME=VALUE`." }
  text: { type: string, optional: true, description: A part of the value or the key. }
  since: { type: moment, optional: true, description: "From this time, or this long ago." }
  until: { type: moment, optional: true, description: "Up to this time, or this long ago." }
  count: { type: integer, min: 1, optional: true, description: The most to find; 20. }
  max_records: { type: integer, min: 1, optional: true, description: "The most to look through; 1,000,000." }
  within: { type: duration, optional: true, description: How long to search; 2m. }
  committed_only: { type: boolean, default: false, description: Leave out aborted and open transactions. }
  encoding: { type: enum, values: [text, hex, base64], default: text, description: "Text is decoded through the profile's Schema Registry, if it has one." }
  max_bytes: { type: integer, min: 1, default: 1024, description: "Where each key, value and header is cut." }
  show_records:
    type: boolean
    optional: true
    description: With true, contents also go to the journal and any ticket. With false, not even to the terminal.
steps:
  - find_records:
      topic: "{{ topic }}"
      key: "{{ key }}"
      header: "{{ header }}"
      text: "{{ text }}"
      since: "{{ since }}"
      until: "{{ until }}"
      count: "{{ count }}"
      max_records: "{{ max_records }}"
      within: "{{ within }}"
      committed_only: "{{ committed_only }}"
      encoding: "{{ encoding }}"
      max_bytes: "{{ max_bytes }}"
      display: "{{ show_records is not defined }}"
      show_key: "{{ show_records }}"
      show_value: "{{ show_records }}"
      show_headers: "{{ show_records }}"
