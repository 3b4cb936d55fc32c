sources += files(
  'builder.c', 'calls.c', 'children.c', 'copies.c', 'details.c', 'layers.c', 'logs.c', 'memo.c', 'resolved-stacks.c',
  'spans.c', 'split.c', 'steps.c', 'threads.c',
)
