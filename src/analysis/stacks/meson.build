sources += files(
  'event-stack.c', 'export.c', 'flame.c', 'origin.c', 'paths.c', 'patterns.c', 'processes.c', 'rows.c',
  'sample-weight.c', 'samples.c', 'summary.c', 'table.c', 'tree.c', 'warnings.c',
)
subdir('code')
subdir('scan')
