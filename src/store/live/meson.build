sources += files('live-file.c', 'live-reader.c', 'redo-log.c', 'vfs.c')
