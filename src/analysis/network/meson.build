sources += files('network.c')
