"""What users can set, and reading it from YAML."""
