sources += files('builder.c', 'calls.c', 'children.c', 'details.c', 'layers.c', 'spans.c', 'split.c', 'steps.c', 'threads.c')
