app_sources += files('gc-view.c')
views += 'TL_VIEWS(gc)'
