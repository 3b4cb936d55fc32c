sources += files('items.c', 'tmf.c')
