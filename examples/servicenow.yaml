# ServiceNow work notes, through the templated webhook. Use it as `--ticket servicenow:INC0010001`.
# Copy the destination into your config file, with your own instance and user.
version: 1
profiles:
  production:
    destinations:
      servicenow:
        type: webhook
        user: lagbook
        password: { env: SERVICENOW_PASSWORD }
        # The API wants the incident's sys_id, which this looks up by number and offers as `record`.
        record_url: "https://servicenow.example.com/api/now/table/incident?sysparm_query=number={{ id }}&sysparm_fields=sys_id,number&sysparm_limit=1"
        record_field: sys_id
        method: PATCH
        url: "https://servicenow.example.com/api/now/table/incident/{{ record }}?sysparm_fields=number"
        markup: text
        body: { work_notes: "{{ note }}" }
        max_size: 4000 # raise it if your instance takes longer notes
        # Read when the answer does not show the note, so that it is neither lost nor posted twice.
        notes_url: "https://servicenow.example.com/api/now/table/incident/{{ record }}?sysparm_fields=work_notes&sysparm_display_value=true"
