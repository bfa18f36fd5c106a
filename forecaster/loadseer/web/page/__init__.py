"""The page of `serve` and `up`. The query picks the view, so links work under any path prefix.

This package works out what each view shows, and `web/templates/` has the HTML, styles and script.
The backtest's report shares `drawing/templates/`, and must stay one file with no script.
`make test ARGS=tests/browser` drives the page in Chromium.
"""
