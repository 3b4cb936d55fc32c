app_sources += files('draw.c', 'figures.c', 'histogram-view.c', 'ruler.c', 'scatter-input.c', 'scatter.c')
