sources += files('inference.c', 'templates.c')
