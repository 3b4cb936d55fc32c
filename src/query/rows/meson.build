sources += files('histogram.c', 'row-set.c', 'statistics.c')
