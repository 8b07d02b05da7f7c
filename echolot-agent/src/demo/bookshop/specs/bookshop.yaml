openapi: 3.1.0
info:
  title: Bookshop
  version: 2.0.0
  description: A small shop. Anyone can look at the books; orders need a token.
servers:
  - url: "@URL@"
paths:
  /sessions:
    post:
      operationId: signIn
      summary: Sign in
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Credentials" }
      responses:
        "201":
          description: A token for the orders
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Session" }
        "400": { $ref: "#/components/responses/Problem" }
        "401": { $ref: "#/components/responses/Problem" }
  /books:
    get:
      operationId: listBooks
      summary: List books, five a page
      parameters:
        - name: page
          in: query
          description: Which page
          schema: { type: integer, minimum: 1, default: 1 }
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema: { $ref: "#/components/schemas/BookPage" }
        "400": { $ref: "#/components/responses/Problem" }
  /books/{id}:
    get:
      operationId: getBook
      summary: Get a book
      parameters:
        - { name: id, in: path, required: true, description: The book, schema: { type: integer } }
      responses:
        "200":
          description: The book
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Book" }
        "404": { $ref: "#/components/responses/Problem" }
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      security: [{ token: [] }]
      responses:
        "200":
          description: All orders
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OrderList" }
        "401": { $ref: "#/components/responses/Problem" }
    post:
      operationId: createOrder
      summary: Create an order
      description: Unknown fields are ignored, and so are lines that order nothing.
      security: [{ token: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewOrder" }
      responses:
        "201":
          description: The order
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Order" }
        "400": { $ref: "#/components/responses/Problem" }
        "401": { $ref: "#/components/responses/Problem" }
        "409": { $ref: "#/components/responses/Problem" }
        "422": { $ref: "#/components/responses/Problem" }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  responses:
    Problem:
      description: What went wrong
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Problem" }
  schemas:
    Credentials:
      type: object
      required: [email, password]
      properties:
        email: { type: string, format: email }
        password: { type: string }
    Session:
      type: object
      required: [token]
      properties:
        token: { type: string }
    Book:
      type: object
      required: [id, title, author, priceCents, stock]
      properties:
        id: { type: integer }
        title: { type: string }
        author: { type: string }
        priceCents: { type: integer }
        stock: { type: integer }
    BookPage:
      type: object
      required: [books, total, next]
      properties:
        books: { type: array, items: { $ref: "#/components/schemas/Book" } }
        total: { type: integer }
        next: { type: [string, "null"], description: The path of the next page }
    OrderLine:
      type: object
      required: [bookId, quantity]
      properties:
        bookId: { type: integer }
        quantity: { type: integer, minimum: 1 }
    NewOrder:
      type: object
      required: [items]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/OrderLine" } }
    Order:
      type: object
      required: [id, items, totalCents]
      properties:
        id: { type: integer }
        items: { type: array, items: { $ref: "#/components/schemas/OrderLine" } }
        totalCents: { type: integer }
    OrderList:
      type: object
      required: [orders]
      properties:
        orders: { type: array, items: { $ref: "#/components/schemas/Order" } }
    Problem:
      type: object
      required: [error]
      properties:
        error: { type: string }
