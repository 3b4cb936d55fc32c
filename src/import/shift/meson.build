sources += files('shift.c')
