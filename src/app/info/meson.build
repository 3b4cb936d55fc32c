app_sources += files('info-view.c', 'summary.c')
views += 'TL_VIEWS(info)'
