sources += files('derived-merge.c', 'duplicates.c', 'join.c', 'overlap.c')
