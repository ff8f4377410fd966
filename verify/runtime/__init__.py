"""Child processes, batches of calls, and the watch on memory."""
