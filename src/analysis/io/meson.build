sources += files('io.c')
