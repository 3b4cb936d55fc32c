sources += files(
  'batches.c', 'blocking-stack.c', 'estimates.c', 'ids.c', 'kernel-columns.c', 'processes.c', 'schedule.c', 'states.c',
  'switches.c', 'threads.c', 'track.c',
)
