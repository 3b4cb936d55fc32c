sources += files('context.c', 'derived-values.c', 'investigation.c', 'save.c')
