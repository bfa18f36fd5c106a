"""How long batch jobs will run. See docs/how-it-works/jobs.md."""
