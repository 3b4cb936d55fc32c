sources += files('importer.c', 'payload.c', 'record.c')
