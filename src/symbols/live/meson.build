sources += files('keeper.c', 'live-names.c', 'tap.c')
