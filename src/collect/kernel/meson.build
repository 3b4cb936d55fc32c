sources += files('attach.c', 'descriptors.c', 'events.c', 'existing.c', 'files.c', 'kernel-source.c',
  'live-unwinder.c', 'members.c', 'owners.c', 'rings.c', 'sockets.c')
