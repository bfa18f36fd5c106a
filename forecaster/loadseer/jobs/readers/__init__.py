"""Job logs as clusters write them: SWF, `sacct -P`, or our tasks file."""
