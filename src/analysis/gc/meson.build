sources += files('gc.c', 'overview.c', 'tables.c')
