sources += files('locks.c')
