sources += files('drawings.c', 'html.c', 'report.c', 'style.c')
