sources += profile_resources
foreach name : run_command(list_sources, check: true).stdout().split()
  if name != 'helper/main.c'
    sources += files(name)
  endif
endforeach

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
