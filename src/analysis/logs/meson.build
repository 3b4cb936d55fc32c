sources += files('logs.c')
