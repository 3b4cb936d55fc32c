sources += files('attach.c', 'events.c', 'existing.c', 'kernel-source.c', 'members.c', 'rings.c', 'wait-stacks.c')
