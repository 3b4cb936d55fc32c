sources += files('dump.c', 'importer.c')
