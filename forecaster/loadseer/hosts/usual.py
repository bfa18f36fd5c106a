"""What counts as unusual in a host's load."""

from loadseer.engine.unusual import Concern

# Less than half a busy CPU is an idle host, however many times its usual load that is.
LOAD_CONCERN = Concern("both", idle=0.5)
