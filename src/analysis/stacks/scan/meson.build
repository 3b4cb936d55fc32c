sources += files(
  'naming.c', 'rounds.c', 'scan-awaits.c', 'scan-events.c', 'scan-heap.c', 'scan-schedule.c', 'start-stacks.c',
  'tally.c', 'thread-activities.c',
)
