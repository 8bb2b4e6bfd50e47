"""JSON Schema itself: pointers, dialects, one walker, references and validation."""
