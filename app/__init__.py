"""Everything that the product does, with no Qt."""
