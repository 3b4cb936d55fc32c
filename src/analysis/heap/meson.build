sources += files('dominators.c', 'graph.c', 'paths.c', 'snapshots.c', 'tables.c', 'type-names.c', 'walk.c')
