"""How long batch jobs will run. See docs/guides/jobs.md."""
