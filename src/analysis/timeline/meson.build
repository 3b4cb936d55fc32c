sources += files(
  'flame-chart.c', 'marks.c', 'pick.c', 'timeline.c', 'top.c', 'tracks.c',
  'providers/activities.c', 'providers/counters.c', 'providers/pauses.c', 'providers/providers.c',
  'providers/requests.c', 'providers/table.c',
  'strips/bars.c', 'strips/events.c', 'strips/line.c', 'strips/spans.c', 'strips/strip.c',
  'summaries/density.c', 'summaries/lanes.c', 'summaries/load.c', 'summaries/plot.c', 'summaries/summary.c',
)
