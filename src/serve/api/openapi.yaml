openapi: 3.1.0
info:
  title: lagbook
  version: "1"
  description: What the pages of `lagbook serve --auth` show and do, as JSON. Later versions may add fields.
security: [{ bearer: [] }]
paths:
  /api/v1/openapi.json:
    get:
      operationId: getOpenApi
      summary: "This document."
      security: []
      responses:
        "200": { description: The document. }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/login:
    post:
      operationId: beginLogin
      summary: "Begin a login by OpenID's device flow. Show the person `verification_uri` and `user_code`."
      security: []
      responses:
        "200": { description: Where to log in., content: { application/json: { schema: { $ref: "#/components/schemas/DeviceLogin" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/login/token:
    post:
      operationId: finishLogin
      summary: "Ask whether the person has logged in, at most once in each `interval`."
      security: []
      requestBody:
        content:
          application/json:
            schema: { type: object, required: [device_code], properties: { device_code: { type: string } } }
      responses:
        "200": { description: How the login stands., content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/logout:
    post:
      operationId: logOut
      summary: "End the session that this request comes with."
      responses:
        "204": { description: Done. }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/me:
    get:
      operationId: getCaller
      summary: "Who you are, with your roles and clusters."
      responses:
        "200": { description: The caller., content: { application/json: { schema: { $ref: "#/components/schemas/Caller" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/incidents:
    get:
      operationId: listIncidents
      summary: "The incidents that you may view, the newest first. Open ones unless `all` or `status` says otherwise."
      parameters:
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/verdict"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/before"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": { description: One page., content: { application/json: { schema: { $ref: "#/components/schemas/Incidents" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/incidents/{id}:
    get:
      operationId: getIncident
      summary: "One incident."
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": { description: The incident., content: { application/json: { schema: { $ref: "#/components/schemas/Incident" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/incidents/{id}/lookup:
    get:
      operationId: lookUpIncident
      summary: "The whole id of an incident."
      parameters:
        - { name: id, in: path, required: true, schema: { type: string }, description: "A unique start of its id, or a name of one of its runs." }
      responses:
        "200": { description: The id., content: { application/json: { schema: { type: object, required: [incident], properties: { incident: { type: string } } } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/incidents/{id}/report:
    get:
      operationId: getIncidentReport
      summary: "Its story so far."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/format"
      responses:
        "200": { $ref: "#/components/responses/Document" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/incidents/{id}/postmortem:
    get:
      operationId: getPostmortem
      summary: "A draft of its post-mortem, from the runs that you may view."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/format"
      responses:
        "200": { $ref: "#/components/responses/Document" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/incidents/{id}/notes:
    post:
      operationId: addIncidentNote
      summary: "Add what someone did by hand."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: { type: string } } }
      responses:
        "204": { description: Done. }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/incidents/{id}/close:
    post:
      operationId: closeIncident
      summary: "Close an incident whose recovery lagbook will not see."
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { reason: { type: string } } }
      responses:
        "204": { description: Done. }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs:
    get:
      operationId: listRuns
      summary: "The runs that you may view, the newest first."
      parameters:
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/verdict"
        - $ref: "#/components/parameters/change"
        - $ref: "#/components/parameters/runbook"
        - $ref: "#/components/parameters/before"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": { description: One page., content: { application/json: { schema: { $ref: "#/components/schemas/Runs" } } } }
        default: { $ref: "#/components/responses/Refused" }
    post:
      operationId: startRun
      summary: "Start a runbook of the catalogue. It stops where it needs an answer or an approval."
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Proposal" }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}:
    get:
      operationId: getRun
      summary: "One run. Ask again while its `status` is `running`."
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": { description: The run., content: { application/json: { schema: { $ref: "#/components/schemas/Run" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/lookup:
    get:
      operationId: lookUpRun
      summary: "The whole id of a run. `last` is the latest that you started. It searches the newest 2,000."
      parameters:
        - { name: id, in: path, required: true, schema: { type: string }, description: "`last`, or a unique start or end of its id." }
        - { name: changed, in: query, schema: { type: boolean }, description: "`last` passes over runs that changed nothing." }
      responses:
        "200": { description: The id., content: { application/json: { schema: { type: object, required: [run], properties: { run: { type: string } } } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/screen:
    get:
      operationId: getRunScreen
      summary: "What a terminal shows of it. Ask again while its `exit_code` is null."
      parameters:
        - $ref: "#/components/parameters/id"
        - { name: document, in: query, schema: { enum: [markdown, terminal, html, json, csv] }, description: Add its report in this form. }
      responses:
        "200": { description: The screen., content: { application/json: { schema: { $ref: "#/components/schemas/Screen" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/report:
    get:
      operationId: getRunReport
      summary: "Its report."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/format"
      responses:
        "200": { $ref: "#/components/responses/Document" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/approve:
    post:
      operationId: approve
      summary: "Approve the plan that the run waits with. A token never can."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema: { type: object, required: [plan_id], properties: { plan_id: { type: string }, reason: { type: string } } }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/decline:
    post:
      operationId: decline
      summary: "Give the run up. With `plan_id`, only if it still waits with that plan."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { plan_id: { type: string }, reason: { type: string } } }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/answer:
    post:
      operationId: answer
      summary: "Answer the question that the run waits at. With `step`, only if it is that one."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema: { type: object, required: [answer], properties: { answer: { type: [string, integer, boolean] }, step: { type: string }, reason: { type: string } } }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/resume:
    post:
      operationId: resume
      summary: "Go on with a run that failed or was broken off."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { reason: { type: string } } }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/undo:
    post:
      operationId: undo
      summary: "Start a run that plans the way back. It needs an approval of its own."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { reason: { type: string }, wait: { type: string, description: How long to wait for the members to leave. }, allow_loss: { type: boolean } } }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/notes:
    post:
      operationId: addRunNote
      summary: "Add what someone did by hand."
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: { type: string } } }
      responses:
        "204": { description: Done. }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runs/{id}/deliver:
    post:
      operationId: deliver
      summary: "Try now to post the reports that have not reached their tickets."
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": { description: What came of it., content: { application/json: { schema: { $ref: "#/components/schemas/Delivered" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runbooks:
    get:
      operationId: listRunbooks
      summary: "The runbooks that you can start, with the inputs that you may give."
      responses:
        "200": { description: The catalogue., content: { application/json: { schema: { $ref: "#/components/schemas/Runbooks" } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/runbooks/{id}:
    get:
      operationId: getRunbook
      summary: "One runbook, as in the list, with its `text`. That is null for a team's own, unless you may view the whole cluster."
      parameters:
        - { name: id, in: path, required: true, schema: { type: string }, description: Its name. }
      responses:
        "200": { description: The runbook., content: { application/json: { schema: { type: object, required: [name, inputs, text] } } } }
        default: { $ref: "#/components/responses/Refused" }
  /api/v1/groups:
    get:
      operationId: listGroups
      summary: "The groups that you may view, with their lag now."
      parameters:
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": { description: The groups., content: { application/json: { schema: { $ref: "#/components/schemas/Groups" } } } }
        default: { $ref: "#/components/responses/Refused" }
components:
  securitySchemes:
    bearer: { type: http, scheme: bearer, description: "A token from the file of `--auth`, or one from `/api/v1/login/token`." }
  parameters:
    id: { name: id, in: path, required: true, schema: { type: string }, description: The whole id. }
    key:
      name: Idempotency-Key
      in: header
      schema: { type: string }
      description: For 24 hours, your requests with this key and the same body are carried out once.
    q: { name: q, in: query, schema: { type: string }, description: "A part of the name of a group, topic or connector, or a whole id." }
    group: { name: group, in: query, schema: { type: string } }
    cluster: { name: cluster, in: query, schema: { type: string } }
    status: { name: status, in: query, schema: { type: string } }
    verdict: { name: verdict, in: query, schema: { type: string } }
    change: { name: change, in: query, schema: { type: string } }
    runbook: { name: runbook, in: query, schema: { type: string } }
    all: { name: all, in: query, schema: { type: boolean }, description: Closed incidents too. }
    before: { name: before, in: query, schema: { type: string }, description: The `next` of the page before. }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 200, default: 25 } }
    format: { name: format, in: query, schema: { enum: [markdown, html, terminal], default: markdown } }
  responses:
    Accepted:
      description: The run is under way. That is not yet a change; read the run for its outcome.
      content:
        application/json:
          schema: { type: object, required: [run], properties: { run: { type: string } } }
    Document:
      description: The document.
      content: { text/markdown: { schema: { type: string } }, text/html: { schema: { type: string } } }
    Refused:
      description: >-
        Nothing was done. 400 for bad input, 401 without a login, 403 without the right, 404 for what does not exist
        or you may not view, 409 if the run no longer waits for that, 413 for a body over 256 KiB, 429 with too many
        runs under way, 502 if the cluster or the login provider fails, 503 if the store does.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: { type: string }
              fields: { type: object, additionalProperties: { type: string }, description: The fault of each input. }
  schemas:
    Proposal:
      type: object
      required: [runbook]
      properties:
        runbook: { type: string }
        inputs: { type: object }
        cluster: { type: string, description: One of the `clusters` of `/api/v1/me`; by default the server's own. }
        incident: { type: string, description: "In place of `cluster`: that of this incident." }
        reason: { type: string }
        allow_loss: { type: boolean, description: As `--allow-loss`. }
    Run:
      type: object
      description: The fields of `--format json`, with `exit_code`, `activity`, `question`, `plan` and `may`.
      required: [run, runbook, status, change, approvals, may, steps]
      properties:
        run: { type: string }
        incident: { type: [string, "null"] }
        runbook: { type: string }
        status: { enum: [running, finished, waiting, refused, failed, interrupted, under_way] }
        exit_code: { type: [integer, "null"], description: That of the command line; null while the server works on the run. }
        change: { type: string, description: "What it did to the cluster, as read back." }
        reason: { type: [string, "null"] }
        pending: { type: [object, "null"], properties: { step: { type: string }, plan_id: { type: [string, "null"] } } }
        approvals:
          type: array
          items:
            type: object
            properties:
              plan_id: { type: string }
              by: { type: string }
              identity: { enum: [verified, claimed] }
              at: { type: string, format: date-time }
        progress: { type: [object, "null"], description: How far a change is that the cluster is still carrying out. }
        activity: { type: [object, "null"], properties: { doing: { type: [string, "null"] }, notice: { type: [string, "null"] } } }
        question:
          type: [object, "null"]
          properties:
            step: { type: string }
            instructions: { type: string }
            choices: { type: array, items: { type: string } }
            suggestion: { type: [string, "null"] }
        plan:
          type: [object, "null"]
          description: The plan that waits for approval.
          properties:
            plan_id: { type: string }
            subject: { type: string }
            expires: { type: string, format: date-time }
            markdown: { type: string }
            cannot_approve: { type: [string, "null"], description: Why you cannot. }
        may:
          type: object
          description: "Which of approve, decline, answer, resume, undo and note you could do now."
          additionalProperties: { type: boolean }
        steps: { type: object, description: Each step's output. }
    Screen:
      type: object
      required: [run, exit_code, change, is_over, approved, progress, pending, prompt, ending, document]
      properties:
        run: { type: string }
        exit_code: { type: [integer, "null"] }
        change: { type: string }
        is_over: { type: boolean }
        approved: { type: array, items: { type: string }, description: The plans that may be written. }
        progress: { type: object }
        pending: { type: [object, "null"], properties: { step: { type: string }, plan_id: { type: [string, "null"] } } }
        prompt:
          type: [object, "null"]
          description: Null unless you may reply.
          properties:
            markdown: { type: string }
            text: { type: string }
            approving_answer: { type: [string, "null"] }
            suggestion: { type: [string, "null"] }
            expires: { type: [string, "null"], format: date-time }
        ending: { type: array, items: { type: string }, description: What to say after the report. }
        document: { type: [string, object, "null"] }
    Delivered:
      type: object
      required: [posted, pending]
      properties:
        posted: { type: array, items: { type: string }, description: A sentence for each destination. }
        pending: { type: boolean }
    Runs:
      type: object
      required: [runs, more, next]
      properties:
        runs:
          type: array
          items:
            type: object
            description: As in `lagbook runs --format json`.
            required: [run, started, runbook, operator, groups, status, change]
        more: { type: boolean }
        next: { type: [string, "null"] }
    Incident:
      type: object
      required: [incident, cluster, subject, status, verdict, runs]
      properties:
        incident: { type: string }
        cluster: { type: [string, "null"] }
        kind: { enum: [group, connector, cluster] }
        subject: { type: string }
        status: { enum: [open, closed] }
        verdict: { type: [string, "null"] }
        headline: { type: [string, "null"] }
        runs: { type: array, items: { type: string } }
    Incidents:
      type: object
      required: [incidents, more, next]
      properties:
        incidents: { type: array, items: { $ref: "#/components/schemas/Incident" } }
        more: { type: boolean }
        next: { type: [string, "null"] }
    Runbooks:
      type: object
      required: [runbooks]
      properties:
        runbooks:
          type: array
          items:
            type: object
            required: [name, description, may_change, inputs]
            properties:
              name: { type: string }
              description: { type: string }
              may_change: { type: boolean }
              inputs: { type: array, items: { type: object, required: [name, type, list, required] } }
    Groups:
      type: object
      required: [cluster, groups, gaps]
      properties:
        cluster: { type: string }
        groups:
          type: array
          items:
            type: object
            properties:
              group: { type: string }
              state: { type: [string, "null"] }
              members: { type: [integer, "null"] }
              partitions: { type: integer }
              total_lag: { type: [integer, "null"], description: Of the partitions whose lag is known. }
              unknown_partitions: { type: integer }
              fault: { type: [string, "null"] }
        gaps: { type: array, items: { type: string }, description: Why some may be missing. }
    Caller:
      type: object
      required: [name, kind, teams, roles, clusters]
      properties:
        name: { type: string }
        kind: { enum: [person, token, demonstration] }
        teams: { type: array, items: { type: string } }
        roles: { type: array, items: { type: object } }
        clusters: { type: array, items: { type: string } }
    DeviceLogin:
      type: object
      required: [device_code, user_code, verification_uri, expires_in]
      properties:
        device_code: { type: string }
        user_code: { type: string }
        verification_uri: { type: string }
        verification_uri_complete: { type: string }
        expires_in: { type: integer }
        interval: { type: integer }
    Session:
      type: object
      required: [status]
      properties:
        status: { enum: [pending, slow_down, done] }
        token: { type: string }
        name: { type: string }
        expires: { type: string, format: date-time }
