app_sources += files('draw.c', 'figures.c', 'scatter-input.c', 'scatter.c')
