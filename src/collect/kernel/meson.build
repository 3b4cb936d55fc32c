sources += files('attach.c', 'events.c', 'existing.c', 'kernel-source.c', 'live-unwinder.c', 'members.c', 'owners.c',
  'rings.c', 'sockets.c')
