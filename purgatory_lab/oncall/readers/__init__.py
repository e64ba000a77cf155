"""A broker's metrics, from the formats that operators have: one module to a format."""
