sources += files('async-methods.c', 'own-code.c')
