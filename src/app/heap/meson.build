app_sources += files('heap-view.c', 'type-pane.c')
views += 'TL_VIEWS(heap)'
