sources += files(
  'background.c', 'control.c', 'host.c', 'message.c', 'output.c', 'recording.c', 'registry.c', 'server.c', 'session.c',
  'status.c', 'upkeep.c',
)
