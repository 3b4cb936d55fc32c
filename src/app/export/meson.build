app_sources += files('export-extension.c')
extensions += 'TL_EXTENSION(export)'
