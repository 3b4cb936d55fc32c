app_sources += files('default-view.c', 'overview-grid.c', 'overview-summary.c')
