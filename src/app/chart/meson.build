app_sources += files('figures.c', 'scatter-input.c', 'scatter.c')
