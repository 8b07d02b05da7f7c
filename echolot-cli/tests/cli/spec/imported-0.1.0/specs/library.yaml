openapi: 3.0.3
info: {title: Library, version: '1'}
servers: [{url: 'http://127.0.0.1:4010'}]
security: [{login: [read]}]
paths:
  /books/{isbn}:
    parameters:
      - {name: isbn, in: path, required: true, schema: {type: string}}
    get:
      summary: Get one of the library's books by its international standard number
      operationId: getBook
      parameters:
        - {name: api_key, in: query, schema: {type: string}}
        - {name: session, in: cookie, required: true, schema: {type: string}}
      responses:
        '200':
          description: ok
          content: {application/json: {schema: {$ref: '#/components/schemas/Book'}}}
    put:
      operationId: replaceBook
      security: [{key: [], basic: []}]
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Book'}}}
      responses: {'204': {description: replaced}}
  /covers:
    post:
      security: []
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {caption: {type: string}, image: {type: string, format: binary}}}
      responses: {'201': {description: stored}}
components:
  schemas:
    Book:
      required: [title]
      properties: {title: {type: string}, pages: {type: integer}}
  securitySchemes:
    basic: {type: http, scheme: basic}
    key: {type: apiKey, in: header, name: X-Key}
    login:
      type: oauth2
      flows: {clientCredentials: {tokenUrl: /token, scopes: {read: Read}}}
