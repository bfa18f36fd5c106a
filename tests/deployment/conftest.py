collect_ignore = ["slow"]  # `make test-deployment` runs those
