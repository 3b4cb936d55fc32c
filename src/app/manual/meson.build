app_sources += files('manual.c', 'markdown.c')
