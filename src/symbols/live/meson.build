sources += files('live-names.c', 'name-recorder.c', 'sink-filter.c')
