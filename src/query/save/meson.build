sources += files('context.c', 'derived-values.c', 'save.c')
