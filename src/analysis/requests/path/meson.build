sources += files('blame.c', 'critical-path.c', 'methods.c', 'tasks.c', 'throttling.c', 'wait-clauses.c', 'wakeups.c')
