app_sources += files(
  'collect-extension.c', 'dialog.c', 'form.c', 'progress.c', 'provider-browser.c', 'session-list.c', 'sessions.c',
  'stop-moment.c', 'target-chooser.c',
)
extensions += 'TL_EXTENSION(collect)'
