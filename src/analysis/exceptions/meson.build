sources += files('exceptions.c')
