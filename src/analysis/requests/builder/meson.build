sources += files('builder.c', 'children.c', 'diagnostics.c', 'layers.c', 'owners.c', 'split.c', 'steps.c')
