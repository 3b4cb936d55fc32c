sources += files(
  'event-stack.c', 'export.c', 'flame.c', 'naming.c', 'origin.c', 'paths.c', 'patterns.c', 'processes.c',
  'rounds.c', 'rows.c', 'sample-weight.c', 'samples.c', 'scan-events.c', 'scan-schedule.c', 'summary.c', 'table.c',
  'tally.c', 'thread-activities.c', 'tree.c',
)
