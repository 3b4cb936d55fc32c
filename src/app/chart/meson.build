app_sources += files('draw.c', 'figures.c', 'ruler.c', 'scatter-input.c', 'scatter.c')
