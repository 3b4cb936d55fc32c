sources += files('download.c', 'http.c')
