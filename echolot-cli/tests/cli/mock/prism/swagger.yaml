swagger: '2.0'
info: { title: Old, version: '1' }
securityDefinitions: { basic: { type: basic } }
paths:
  /form:
    post:
      consumes: [application/x-www-form-urlencoded]
      parameters:
        - { in: formData, name: code, type: string, format: byte }
        - { in: formData, name: colour, type: string, allowEmptyValue: false }
      responses: { '204': { description: Fine } }
  /upload:
    post:
      consumes: [multipart/form-data]
      parameters:
        - { in: formData, name: photo, type: file, required: true }
        - { in: formData, name: span, type: integer }
      responses: { '204': { description: Fine } }
  /shown:
    get:
      security: [{ basic: [] }]
      produces: [text/plain]
      responses: { '200': { description: Fine, schema: { type: string }, examples: { '*/*': aloft } } }
