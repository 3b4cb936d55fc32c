sources += files('jit.c')
