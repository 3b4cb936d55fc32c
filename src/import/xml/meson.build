sources += files('values.c', 'xml.c')
