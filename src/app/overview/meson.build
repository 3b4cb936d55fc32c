app_sources += files('overview-view.c')
views += 'TL_VIEWS(overview)'
