"""How long batch jobs will run. See docs/jobs.md."""
