sources += files('contrast.c', 'inference.c', 'templates.c')
