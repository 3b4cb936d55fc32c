sources += files(
  'batches.c', 'blocking-stack.c', 'caveats.c', 'context.c', 'estimates.c', 'execs.c', 'kernel-columns.c',
  'left-out.c', 'processes.c', 'schedule.c', 'span-store.c', 'states.c', 'switches.c', 'threads.c', 'track.c',
  'usage.c',
)
