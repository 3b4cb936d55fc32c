app_sources += files(
  'chips.c', 'context-menu.c', 'dialogs.c', 'history-box.c', 'job-bar.c', 'masking-choice.c',
  'menus.c', 'palette.c', 'saving.c', 'stock-widgets.c',
  'widgets.c',
)
