openapi: 3.0.3
info: { title: Bodies, version: '1' }
paths:
  /json:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema: &kite
              type: object
              required: [name]
              properties:
                name: { type: string, minLength: 2 }
                span: { type: integer }
                code: { type: string, format: byte }
                photo: { type: string, format: binary }
      responses: &made { '201': { description: Made } }
  /form: { post: { requestBody: { content: { application/x-www-form-urlencoded: { schema: *kite } } }, responses: *made } }
  /multipart: { post: { requestBody: { required: true, content: { multipart/form-data: { schema: *kite } } }, responses: *made } }
  /text: { post: { requestBody: { content: { text/plain: { schema: { type: string, maxLength: 4 } } } }, responses: *made } }
  /image: { post: { requestBody: { content: { image/*: { schema: { type: string, format: binary } } } }, responses: *made } }
  /vendor: { post: { requestBody: { content: { application/*+json: { schema: *kite } } }, responses: *made } }
  /bare: { post: { responses: *made } }
  /documented:
    post:
      requestBody: { content: { application/json: { schema: *kite } } }
      responses:
        '201': { description: Made }
        '400': { description: Bad, content: { application/json: { example: { is: bad } } } }
