sources = files('access.c', 'process-list.c', 'source.c', 'target-command.c', 'target.c')
subdir('dotnet')
subdir('helper')
subdir('kernel')
subdir('proc')
subdir('profile')
subdir('rules')
subdir('session')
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
