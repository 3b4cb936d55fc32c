app_sources += files('sql-view.c')
views += 'TL_VIEWS(sql)'
