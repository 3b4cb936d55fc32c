sources += files('derived-values.c', 'save.c')
