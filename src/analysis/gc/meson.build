sources += files('gc.c', 'history.c', 'overview.c', 'tables.c')
