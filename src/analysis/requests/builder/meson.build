sources += files('builder.c', 'calls.c', 'children.c', 'copies.c', 'details.c', 'layers.c', 'logs.c', 'spans.c', 'split.c', 'steps.c', 'threads.c')
