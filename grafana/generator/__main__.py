"""Write the dashboards: `python -m grafana.generator`."""

import json
from pathlib import Path

from grafana.generator import fleet, host, jobs, series, trust

FOLDER = Path(__file__).parent.parent / "dashboards"


def dashboard_files() -> dict[str, str]:
    dashboards = [page.DASHBOARD for page in (host, fleet, trust, series, jobs)]
    return {f"{one['uid']}.json": json.dumps(one, indent=2) + "\n" for one in dashboards}


if __name__ == "__main__":
    for name, text in dashboard_files().items():
        (FOLDER / name).write_text(text)
