sources += files('attach.c', 'events.c', 'existing.c', 'kernel-source.c', 'members.c', 'owners.c', 'rings.c',
  'sockets.c', 'wait-stacks.c')
