app_sources += files(
  'command-palette.c', 'commands.c',
  'extension.c', 'help.c', 'main.c', 'page.c', 'pane.c', 'preferences.c', 'recent.c', 'sample.c', 'schemas-window.c',
  'shortcuts.c', 'tabs.c', 'window-actions.c', 'window.c',
)
