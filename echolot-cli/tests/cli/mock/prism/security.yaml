openapi: 3.0.3
info: { title: Doors, version: '1' }
security: [{ bearer: [] }]
paths:
  /bearer: { get: { responses: &open { '200': { description: Open, content: { application/json: { example: { open: true } } } } } } }
  /public: { get: { security: [], responses: *open } }
  /basic: { get: { security: [{ basic: [] }], responses: *open } }
  /digest: { get: { security: [{ digest: [] }], responses: *open } }
  /oauth: { get: { security: [{ oauth: [read] }], responses: *open } }
  /either: { get: { security: [{ header: [] }, { query: [] }], responses: *open } }
  /both: { get: { security: [{ header: [], cookie: [] }], responses: *open } }
  /optional: { get: { security: [{}, { bearer: [] }], responses: *open } }
  /documented:
    get:
      parameters: [{ name: floor, in: query, required: true, schema: { type: integer } }]
      responses:
        '204': { description: Open }
        '401': { description: Shut, content: { application/json: { example: { why: who are you } } } }
  /ranged:
    get:
      responses:
        '204': { description: Open }
        4XX: { description: Shut, content: { text/plain: { example: shut } } }
  /default:
    get:
      responses:
        '204': { description: Open }
        default: { description: Shut, content: { application/json: { example: { why: anything } } } }
components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
    basic: { type: http, scheme: basic }
    digest: { type: http, scheme: digest }
    oauth: { type: oauth2, flows: { clientCredentials: { tokenUrl: /token, scopes: { read: Read } } } }
    header: { type: apiKey, in: header, name: X-Key }
    query: { type: apiKey, in: query, name: key }
    cookie: { type: apiKey, in: cookie, name: visit }
