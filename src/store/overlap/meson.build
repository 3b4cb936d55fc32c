sources += files('duplicates.c', 'join.c', 'overlap.c')
