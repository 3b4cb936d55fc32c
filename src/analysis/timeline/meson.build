sources += files(
  'bars-activities.c', 'bars-pauses.c', 'bars-requests.c', 'bars.c', 'density.c', 'lanes.c', 'load.c', 'pick.c',
  'readings.c', 'strip-events.c', 'strip-line.c', 'strip-spans.c', 'strip.c', 'summary.c', 'timeline.c', 'top.c',
  'tracks.c',
)
