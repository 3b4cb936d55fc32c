sources += files('drawings.c', 'html.c', 'masking.c', 'report.c', 'sections.c', 'style.c')
