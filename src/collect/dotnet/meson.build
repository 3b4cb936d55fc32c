sources += files(
  'app.c', 'assembly.c', 'dotnet-source.c', 'groups.c', 'ipc.c', 'namespaces.c', 'port.c', 'runtime.c', 'usher.c',
)
