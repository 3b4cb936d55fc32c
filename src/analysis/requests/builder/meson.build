sources += files('builder.c', 'calls.c', 'children.c', 'layers.c', 'split.c', 'steps.c', 'threads.c')
