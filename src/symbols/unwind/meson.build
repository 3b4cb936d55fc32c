sources += files('cfi.c', 'unwinder.c')
