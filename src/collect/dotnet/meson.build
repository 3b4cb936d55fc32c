sources += files(
  'app.c', 'assembly.c', 'auto-continue.c', 'dotnet-source.c', 'groups.c', 'heap-snapshots.c', 'ipc.c',
  'namespaces.c', 'port.c', 'runtime.c', 'startup-hold.c', 'task-budget.c',
)
