- id: schemawright-lint
  name: schemawright lint
  description: Checks JSON Schemas and LLM tool definitions against the rules of their providers.
  entry: schemawright lint
  language: python
  files: \.schemawright\.json$
