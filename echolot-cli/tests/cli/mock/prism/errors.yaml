openapi: 3.0.3
info: { title: Errors, version: '1' }
paths:
  /none:
    get:
      parameters: &n [{ name: count, in: query, required: true, schema: { type: integer, format: int32 } }]
      responses: { '200': &fine { description: Fine, content: { text/plain: { example: fine } } } }
  /both:
    get:
      parameters: *n
      responses:
        '200': *fine
        '400': &bad { description: Bad, content: { application/json: { example: { is: bad } } } }
        '422':
          description: Unfit
          content: { application/json: { examples: { one: { value: { is: one } }, two: { value: { is: two } } } } }
  /bad: { get: { parameters: *n, responses: { '200': *fine, '400': *bad, default: { description: Other } } } }
  /default: { get: { parameters: *n, responses: { '200': *fine, default: *bad } } }
  /empty: { get: { parameters: *n, responses: { '200': *fine, '400': { description: Bad } } } }
  /schema:
    get:
      parameters: *n
      responses:
        '200': *fine
        '400':
          description: Bad
          content:
            application/json:
              schema: { type: object, properties: { code: { type: integer, example: 7 }, next: { type: string, nullable: true, default: null } } }
  /types:
    get:
      responses:
        '200':
          description: Fine
          content:
            application/json: { example: { as: json } }
            text/csv: { example: 'as,csv' }
  /nothing: { get: { responses: { '200': { description: Fine } } } }
  /lowest: { get: { responses: { '202': *bad, '200': *fine } } }
  /string: { get: { responses: { '200': { description: Fine, content: { application/json: { schema: { type: string }, example: '[1]' } } } } } }
