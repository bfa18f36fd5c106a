"""The source behind `up --demo`: a made-up fleet, forecast like a real one."""

from loadseer.sources.demo.source import DemoSource, demo_config

__all__ = ["DemoSource", "demo_config"]
