app_sources += files(
  'request-list.c', 'request-pane.c', 'requests-extension.c', 'requests-query.c', 'requests-view.c', 'tones.c',
  'waterfall.c',
)
views += 'TL_VIEWS(requests)'
extensions += 'TL_EXTENSION(requests)'
