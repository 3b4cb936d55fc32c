app_sources += files(
  'flame-view.c', 'stack-cells.c', 'stack-table.c', 'stacks-actions.c', 'stacks-boxes.c', 'stacks-files.c',
  'stacks-flame.c', 'stacks-pages.c', 'stacks-presets.c', 'stacks-settings.c', 'stacks-symbols.c', 'stacks-update.c',
  'stacks-view.c',
)
views += 'TL_VIEWS(stacks)'
