sources += files('pair-list.c', 'spans.c')
