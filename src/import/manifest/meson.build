sources += files('document.c', 'manifest.c', 'templates.c')
