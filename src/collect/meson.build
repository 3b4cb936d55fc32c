sources = files(
  'access.c', 'background.c', 'control.c', 'host.c', 'known-providers.c', 'limit.c', 'message.c', 'options.c',
  'output.c', 'plan.c', 'process-list.c', 'profile.c', 'provider-filter.c', 'provider.c', 'recording.c', 'registry.c',
  'rule.c', 'server.c', 'session.c', 'source.c', 'status.c', 'stop-reason.c', 'target-command.c', 'target.c',
  'upkeep.c', 'watch-query.c', 'watch.c',
  'dotnet/app.c', 'dotnet/assembly.c', 'dotnet/dotnet-source.c', 'dotnet/groups.c', 'dotnet/ipc.c',
  'dotnet/namespaces.c', 'dotnet/port.c', 'dotnet/runtime.c', 'dotnet/usher.c',
  'helper/diagnostics.c', 'helper/operations.c', 'helper/protocol.c',
  'kernel/attach.c', 'kernel/events.c', 'kernel/existing.c', 'kernel/kernel-source.c', 'kernel/members.c',
  'kernel/rings.c', 'kernel/wait-stacks.c',
  'proc/proc-source.c', 'proc/procfs.c',
)
sources += profile_resources

# It runs as root, so it links the C library alone.
executable('tracelark-helper',
  'helper/diagnostics.c', 'helper/main.c', 'helper/operations.c', 'helper/protocol.c',
  include_directories: includes,
  dependencies: threads,
  c_args: cc.get_supported_arguments('-fstack-protector-strong'),
  link_args: cc.get_supported_link_arguments('-Wl,-z,relro', '-Wl,-z,now'),
  pie: true,
  install: true,
  install_dir: get_option('libexecdir'),
)
