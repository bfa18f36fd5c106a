"""What the CPU scheduler would give a new task: who is runnable, in which group, how heavy."""
