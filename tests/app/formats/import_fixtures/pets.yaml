openapi: 3.0.3
info: {title: Pets, version: "1"}
paths:
  /pets/{id}:
    parameters:
      - {name: id, in: path, schema: {type: integer}}
      - {name: verbose, in: query, schema: {type: string}}
    get:
      operationId: pets.get
      summary: Get a pet.
      description: With its family.
      parameters:
        - {name: id, in: query, description: The tag's id., schema: {type: string}}
        - {name: verbose, in: query, schema: {type: boolean}, example: true}
        - {name: Authorization, in: header, schema: {type: string}}
        - $ref: "#/components/parameters/Limit"
      responses:
        404: {description: None, content: {application/json: {schema: {type: string}}}}
        200: {$ref: "#/components/responses/Pet"}
    put:
      operationId: pets get
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, properties: {id: {type: string}}}}
      responses: {204: {description: Done}}
  /pets:
    post:
      requestBody:
        required: true
        content:
          application/xml: {schema: {type: string}}
          application/json: {schema: {$ref: "#/components/schemas/Pet"}}
      responses: {201: {$ref: "#/components/responses/Pet"}}
    patch:
      operationId: feed
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Meal"}}
      responses: {}
components:
  parameters:
    Limit: {name: limit, in: query, required: true, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
  responses:
    Pet: {description: A pet, content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  schemas:
    Id: {type: integer, readOnly: true}
    Pet:
      type: object
      required: [id, name, password]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        name: {type: string, nullable: true, example: Rex, x-order: 1}
        password: {type: string, writeOnly: true}
        mother: {$ref: "#/components/schemas/Pet"}
    Meal:
      oneOf: [{$ref: "#/components/schemas/Fish"}, {$ref: "#/components/schemas/Meat"}]
      discriminator: {propertyName: kind, mapping: {fish: "#/components/schemas/Fish"}}
    Fish: {type: object, properties: {kind: {type: string}}}
    Meat: {type: object, properties: {kind: {type: string}}}
