"""Running tasks: on threads, in processes or on a cluster, and resuming them after a kill."""
