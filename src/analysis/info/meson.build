sources += files('health.c', 'info.c', 'types.c')
