app_sources += files('processes-view.c')
views += 'TL_VIEWS(processes)'
