sources += files('drawings.c', 'html.c', 'masking.c', 'report.c', 'style.c')
