sources += files(
  'allocation-sites.c', 'dominators.c', 'graph.c', 'leaks.c', 'paths.c', 'snapshots.c', 'tables.c', 'type-names.c',
  'walk.c',
)
